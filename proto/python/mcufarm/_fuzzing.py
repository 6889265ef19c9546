"""Searching for inputs that make firmware fail, and replaying them."""
from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, cast

from . import messages
from ._durations import NS_PER_MS, Duration, to_ns
from ._feeds import Feed, Texts, as_bytes, as_list, target_of
from ._link import Link
from ._result import result_of
from ._start import Origin, Starting, origin_of

if TYPE_CHECKING:
    from ._farm import AsyncFarm
    from ._session import AsyncSession

__tracebackhide__ = True

OnProgress = Callable[[messages.FuzzProgress], object]


@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class Failure(messages.FuzzFailure):
    """One cause of failure. It has every field of FuzzFailure, and prints with its verdict."""

    def __str__(self) -> str:
        verdict = str(result_of(self.result)).split("\n") if self.result else []
        return "\n    ".join([f"{self.kind}: {self.message}", f"input: {self.input!r}", *verdict])


class AsyncSearch:
    """What `fuzz` has found. It prints each failure with its input and its verdict."""

    def __init__(self, origin: Origin, target: messages.FuzzTarget, reply: messages.FuzzReply,
                 inputs: list[bytes]) -> None:
        self._origin, self._target = origin, target
        self.failures = [Failure(**vars(failure)) for failure in reply.failures]
        """In the order in which they were found."""
        self.counts = reply.counts or messages.FuzzCounts()
        self.ended_by = reply.ended_by
        self.message = reply.message
        self.notices = reply.notices
        self.coverage = reply.coverage or messages.Coverage()
        self.inputs = inputs
        """Those that were given, and those that reached something new. `fuzz` resumes from them."""
        self.corpus = reply.corpus or ""
        """With `save_corpus`, the id of an image on the farm, from which `fuzz` resumes too."""

    def __str__(self) -> str:
        return "\n".join([self.message, *self.notices, *map(str, self.failures)])

    async def replay(self, failure: messages.FuzzFailure | str | bytes, *,
                     run: bool = True) -> AsyncSession:
        """A new session at the search's start, which is fed a failure's input, or any other. With
        `run` it runs to the failure, and its `result` has the verdict."""
        if isinstance(failure, (str, bytes)):
            failure = messages.FuzzFailure(input=as_bytes(failure))
        session = await self._origin.open()
        await session.feed(failure.input, into=self._target.into or "uart")
        if run:
            duration = None
            if failure.kind == "hang" and failure.result:
                duration = f"{failure.result.time_ns - (await session.info()).time_ns}ns"
            await session.run(duration, breakpoints=self._target.fail_at,
                              stop_on_fault=failure.kind == "fault", check=False)
        return session


class _Enough(Exception):
    """The caller's `on_progress` has asked for the end."""


async def _search(link: Link, request: messages.FuzzRequest, inputs: list[bytes],
                  on_progress: OnProgress | None) -> messages.FuzzReply:
    def note(event: messages.Event) -> None:
        if event.fuzz:
            inputs.extend(event.fuzz.inputs)
            if on_progress and on_progress(event.fuzz) is True:
                raise _Enough

    replies: list[messages.FuzzReply] = []
    with contextlib.suppress(_Enough):
        return await link.call(request, note, on_interrupted=replies.append)
    return replies[0] if replies else messages.FuzzReply(ended_by="cancelled")


class Fuzzing:
    async def fuzz(self, start: Starting, *, into: Feed = "uart", time: Duration = 0,
                   max_executions: int = 0, fail_at: Texts = (), done_at: str = "",
                   settle: Duration = 0, hang: Duration = 0, ignore: Texts = (),
                   inputs: Iterable[str | bytes] = (), words: Texts = (), corpus: str = "",
                   save_corpus: bool = False, max_input_bytes: int = 0, search_seed: int = 0,
                   stop_on_failure: bool = False, max_workers: int = 0,
                   on_progress: OnProgress | None = None) -> AsyncSearch:
        """Searches for inputs that make the firmware fault, hang, raise an error finding or reach
        one of `fail_at`, for `time` (the host's) or `max_executions`, and with neither for 10 s.

        `on_progress` is called a few times a second. If it returns True, the search ends.
        """
        if isinstance(inputs, (str, bytes)):
            raise TypeError("inputs is a list of examples")
        farm = cast("AsyncFarm", self)
        target = target_of(into, fail_at, done_at, settle, hang, ignore)
        request = messages.FuzzRequest(
            target=target, time_ms=-(-to_ns(time) // NS_PER_MS), max_executions=max_executions,
            inputs=list(map(as_bytes, inputs)), words=as_list(words), corpus=corpus,
            save_corpus=save_corpus, max_input_bytes=max_input_bytes, search_seed=search_seed,
            stop_on_failure=stop_on_failure, max_workers=max_workers)
        origin = await origin_of(farm, start)
        request.start = origin.message
        kept = list(request.inputs)
        reply = await _search(farm._link, request, kept, on_progress)
        return AsyncSearch(origin, target, reply, list(dict.fromkeys(kept)))


class Trying:
    id: str
    _link: Link

    async def try_input(self, data: str | bytes, *, into: Feed = "uart", fail_at: Texts = (),
                        done_at: str = "", settle: Duration = 0, hang: Duration = 0,
                        ignore: Texts = ()) -> messages.TryInputReply:
        """Runs one input as `fuzz` would, and rewinds, so that another fuzzer can drive the
        firmware. The reply has the `edges` that were taken, and perhaps a `failure`."""
        reply = await self._link.call(messages.TryInputRequest(
            session=self.id, data=as_bytes(data),
            target=target_of(into, fail_at, done_at, settle, hang, ignore)))
        reply.failure = reply.failure and Failure(**vars(reply.failure))
        return reply
