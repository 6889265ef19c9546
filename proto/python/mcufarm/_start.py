"""The state that attempts and fuzzing start from."""
from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast

from . import _images, messages
from ._durations import Duration, to_ns
from ._images import Firmware

if TYPE_CHECKING:
    from ._farm import AsyncFarm
    from ._session import AsyncSession

__tracebackhide__ = True

P = ParamSpec("P")
T = TypeVar("T")

Part = str | messages.PartSpec
"""A part's type, or all that there is to say about it."""

SnapshotId = messages.Snapshot | str


def id_of(snapshot: SnapshotId) -> str:
    return snapshot.id if isinstance(snapshot, messages.Snapshot) else snapshot


def specs_of(parts: Sequence[Part]) -> list[messages.PartSpec]:
    return [messages.PartSpec(type=part) if isinstance(part, str) else part
            for part in ([parts] if isinstance(parts, (str, messages.PartSpec)) else parts)]


class Start:
    """A board and its firmware at power-on, or else a snapshot, as for `Farm.create`. It first runs
    until the console shows `after`, the firmware reaches `after_at`, or `after_time` has passed."""

    def __init__(self, board: str = "", *images: Firmware, snapshot: SnapshotId = "",
                 parts: Sequence[Part] = (), seed: int = 0, lenient: bool = False,
                 engine: str = "", after: str = "", after_at: str = "",
                 after_time: Duration = 0) -> None:
        self._images = images
        self._message = messages.Start(
            board=board, snapshot=id_of(snapshot), parts=specs_of(parts), seed=seed,
            lenient=lenient, engine=engine, after=after, after_at=after_at,
            after_ns=to_ns(after_time))


class AnySession:
    """The base of Session and AsyncSession, which both have an `id`."""


Starting = Start | SnapshotId | AnySession
"""A session stands for its present state, and is left as it is."""


class Origin:
    """A Start as the farm takes it. A session's state is kept for as long as this object."""

    def __init__(self, farm: AsyncFarm, message: messages.Start) -> None:
        self.farm, self.message = farm, message

    async def open(self) -> AsyncSession:
        """A new session in that state."""
        start = self.message
        session = await self.farm.create(
            start.board, *start.images, snapshot=start.snapshot, parts=start.parts,
            seed=start.seed or None, lenient=start.lenient, engine=start.engine)
        if start.after or start.after_at or start.after_ns:
            await session.run(f"{start.after_ns}ns" if start.after_ns else None, until=start.after,
                              until_at=start.after_at, check=False)
        return session


async def origin_of(farm: AsyncFarm, start: Starting) -> Origin:
    if isinstance(start, Start):
        message = messages.Start(**vars(start._message))
        message.images = await _images.names(farm._link, start._images)
        return Origin(farm, message)
    if isinstance(start, (str, messages.Snapshot)):
        return Origin(farm, messages.Start(snapshot=id_of(start)))
    snapshot = await farm.verbs.snapshot(session=cast("AsyncSession", start).id, temporary=True)
    origin = Origin(farm, messages.Start(snapshot=snapshot.id))
    farm._link.ask_at_end_of(origin, messages.DeleteSnapshotRequest(snapshot=snapshot.id))
    return origin


def from_session(method: Callable[Concatenate[Any, Any, P], Coroutine[Any, Any, T]]
                 ) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    """Makes a session's method of a farm's whose first argument is a start."""
    @functools.wraps(method)
    async def starting_here(self: Any, /, *args: Any, **kwargs: Any) -> T:
        return await method(self._farm, self, *args, **kwargs)

    signature = inspect.signature(method)
    parameters = [parameter for name, parameter in signature.parameters.items() if name != "start"]
    cast(Any, starting_here).__signature__ = signature.replace(parameters=parameters)
    return starting_here
