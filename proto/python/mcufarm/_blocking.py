"""Farm and Session: the asyncio classes' methods, run to their end on the caller's thread."""
import functools
import re
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from typing import IO, TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, cast

from . import messages
from ._attempts import AsyncAttempts, Which
from ._codec import Call, M
from ._dial import StrPath
from ._durations import Duration
from ._farm import CONNECT_TIMEOUT_S, AsyncFarm
from ._fuzzing import AsyncSearch, Failure
from ._link import OnEvent
from ._result import Result
from ._session import AsyncSession
from ._start import AnySession
from ._verbs import BlockingCaller
from ._waiting import Blocking, finish

__tracebackhide__ = True

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


class _Method(Generic[P, R]):
    """How a type checker is to see a method. At run time it is a plain function."""
    if TYPE_CHECKING:
        def __get__(self, instance: object, owner: type) -> Callable[P, R]: ...


def _converting(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
                convert: Callable[[T], R]) -> _Method[P, R]:
    @functools.wraps(method)
    def blocking(self: Any, /, *args: Any, **kwargs: Any) -> R:
        return convert(finish(method(self._core, *args, **kwargs)))

    return cast("_Method[P, R]", blocking)


def _blocking(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> _Method[P, T]:
    return _converting(method, lambda value: value)


class _Shared(Generic[T]):
    """An attribute that the asyncio object holds."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type) -> T:
        return cast(T, self if instance is None else getattr(instance._core, self._name))

    def __set__(self, instance: Any, value: T) -> None:
        setattr(instance._core, self._name, value)


def _generator(source: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while (item := finish(anext(source, None))) is not None:
            yield item
    finally:
        finish(source.aclose())


def _texts(source: AsyncGenerator[str, None]) -> Generator[str, None, None]:
    return _generator(source)


def _session(core: AsyncSession) -> "Session":
    return Session(core)


def _sessions(cores: list[AsyncSession]) -> list["Session"]:
    return [Session(core) for core in cores]


class Attempts:
    """Attempts, which are made when they are iterated over or their summary is asked for."""

    def __init__(self, core: AsyncAttempts) -> None:
        self._core = core

    def __iter__(self) -> Generator[messages.AttemptResult, None, None]:
        return self.results()

    def results(self, which: Which = "all") -> Generator[messages.AttemptResult, None, None]:
        """Makes the attempts, and gives their results in order as they come. Leaving the loop
        cancels the rest."""
        return _generator(self._core.results(which))

    summary = _blocking(AsyncAttempts.summary)
    reopen = _converting(AsyncAttempts.reopen, _session)


class Search:
    """What `fuzz` has found. It prints each failure with its input and its verdict."""

    def __init__(self, core: AsyncSearch) -> None:
        self._core = core

    def __str__(self) -> str:
        return str(self._core)

    failures = _Shared[list[Failure]]()
    counts = _Shared[messages.FuzzCounts]()
    ended_by = _Shared[str]()
    message = _Shared[str]()
    notices = _Shared[list[str]]()
    coverage = _Shared[messages.Coverage]()
    inputs = _Shared[list[bytes]]()
    corpus = _Shared[str]()

    replay = _converting(AsyncSearch.replay, _session)


class Session(AnySession):
    """One simulated board. Its time stands still except in `run`, `step` and `expect`.

    Leaving `with` closes it.
    """

    def __init__(self, core: AsyncSession) -> None:
        self._core = core

    def __repr__(self) -> str:
        return repr(self._core)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    id = _Shared[str]()
    board = _Shared[str]()
    timeout = _Shared[Duration]()
    linesep = _Shared[str]()
    logfile = _Shared[IO[str] | None]()
    before = _Shared[str]()
    after = _Shared[str]()
    match = _Shared[re.Match[Any]]()
    buffer = _Shared[str]()
    console = _Shared[str]()
    findings = _Shared[list[messages.Finding]]()
    result = _Shared[Result | None]()

    send = _blocking(AsyncSession.send)
    sendline = _blocking(AsyncSession.sendline)
    expect = _blocking(AsyncSession.expect)
    expect_exact = _blocking(AsyncSession.expect_exact)
    run = _blocking(AsyncSession.run)
    step = _blocking(AsyncSession.step)
    cancel = _blocking(AsyncSession.cancel)
    read_console = _blocking(AsyncSession.read_console)
    follow = _converting(AsyncSession.follow, _texts)

    close = _blocking(AsyncSession.close)
    info = _blocking(AsyncSession.info)
    pause = _blocking(AsyncSession.pause)
    resume = _blocking(AsyncSession.resume)
    extend = _blocking(AsyncSession.extend)
    reset = _blocking(AsyncSession.reset)
    reflash = _blocking(AsyncSession.reflash)
    snapshot = _blocking(AsyncSession.snapshot)
    restore = _blocking(AsyncSession.restore)
    fork = _converting(AsyncSession.fork, _sessions)
    attempts = _converting(AsyncSession.attempts, Attempts)
    fuzz = _converting(AsyncSession.fuzz, Search)
    try_input = _blocking(AsyncSession.try_input)
    export = _blocking(AsyncSession.export)
    create_token = _blocking(AsyncSession.create_token)

    stimulate = _blocking(AsyncSession.stimulate)
    set_pin = _blocking(AsyncSession.set_pin)
    set_voltage = _blocking(AsyncSession.set_voltage)
    press = _blocking(AsyncSession.press)
    release = _blocking(AsyncSession.release)
    set_part = _blocking(AsyncSession.set_part)
    set_part_fault = _blocking(AsyncSession.set_part_fault)
    write_part_memory = _blocking(AsyncSession.write_part_memory)
    feed = _blocking(AsyncSession.feed)

    read_pin = _blocking(AsyncSession.read_pin)
    read_pins = _blocking(AsyncSession.read_pins)
    read_part = _blocking(AsyncSession.read_part)
    read_part_memory = _blocking(AsyncSession.read_part_memory)
    read_variable = _blocking(AsyncSession.read_variable)
    read_variables = _blocking(AsyncSession.read_variables)
    write_variable = _blocking(AsyncSession.write_variable)
    list_variables = _blocking(AsyncSession.list_variables)
    read_memory = _blocking(AsyncSession.read_memory)
    write_memory = _blocking(AsyncSession.write_memory)
    read_registers = _blocking(AsyncSession.read_registers)
    write_registers = _blocking(AsyncSession.write_registers)
    read_peripheral = _blocking(AsyncSession.read_peripheral)
    backtrace = _blocking(AsyncSession.backtrace)
    disassemble = _blocking(AsyncSession.disassemble)
    read_stacks = _blocking(AsyncSession.read_stacks)
    read_coverage = _blocking(AsyncSession.read_coverage)
    read_trace = _blocking(AsyncSession.read_trace)
    read_uart = _blocking(AsyncSession.read_uart)


class Verbs(BlockingCaller, messages.VerbTable):
    """Every verb of the protocol, as it is."""


class _BlockingCore(AsyncFarm):
    _waiting = Blocking()


class Farm:
    """A connection to a server, or a private broker. Several threads may use it at once.

    `url`, `token` and `ca_file` default to MCUFARM_URL, MCUFARM_TOKEN and MCUFARM_CA_FILE. With no
    URL it starts `broker`, or MCUFARM_BROKER, or the mcufarm-broker beside `mcufarm` on PATH.

    Leaving `with` closes the sessions that it created or forked without keep=True. A private broker
    ends then, with all that it holds.
    """

    def __init__(self, url: str | None = None, *, token: str | None = None,
                 ca_file: StrPath | None = None, broker: StrPath | None = None,
                 connect_timeout: Duration = CONNECT_TIMEOUT_S) -> None:
        core = self._core = _BlockingCore(url, token=token, ca_file=ca_file, broker=broker,
                                          connect_timeout=connect_timeout)
        self.url = core.url
        self.verbs = Verbs(lambda request: finish(core.call(request)))
        finish(core.__aenter__())

    def __enter__(self) -> "Farm":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, request: Call[M], on_event: OnEvent | None = None) -> M:
        """Makes any request of `mcufarm.messages`, and returns its reply."""
        return finish(self._core.call(request, on_event))

    close = _blocking(AsyncFarm.close)
    create = _converting(AsyncFarm.create, Session)
    attach = _converting(AsyncFarm.attach, Session)
    run = _blocking(AsyncFarm.run)
    attempts = _converting(AsyncFarm.attempts, Attempts)
    fuzz = _converting(AsyncFarm.fuzz, Search)
    list_sessions = _blocking(AsyncFarm.list_sessions)
    list_boards = _blocking(AsyncFarm.list_boards)
    describe_board = _blocking(AsyncFarm.describe_board)
    put_image = _blocking(AsyncFarm.put_image)
    list_snapshots = _blocking(AsyncFarm.list_snapshots)
    delete_snapshot = _blocking(AsyncFarm.delete_snapshot)
    export_snapshot = _blocking(AsyncFarm.export_snapshot)
    import_snapshot = _blocking(AsyncFarm.import_snapshot)
