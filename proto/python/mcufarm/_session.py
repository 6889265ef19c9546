"""A session for asyncio: its life and its state. Its bases have the rest."""
from __future__ import annotations

import contextlib
import warnings
from collections.abc import AsyncGenerator, Mapping
from typing import TYPE_CHECKING

from . import _images, errors, messages
from ._attempts import Attempting
from ._dial import StrPath
from ._durations import Duration, to_lifetime_ms
from ._fuzzing import Fuzzing, Trying
from ._images import Firmware
from ._looking import Looking
from ._running import Running, text_decoder
from ._start import AnySession, SnapshotId, from_session, id_of
from ._stimuli import Stimulating

if TYPE_CHECKING:
    from ._farm import AsyncFarm

__tracebackhide__ = True


class AsyncSession(Running, Stimulating, Looking, Trying, AnySession):
    """One simulated board. Its time stands still except in `run`, `step` and `expect`.

    Leaving `async with` closes it.
    """

    def __init__(self, farm: AsyncFarm, info: messages.Session) -> None:
        self._farm, self._link = farm, farm._link
        self.id = info.id
        self.board = info.board
        super().__init__()

    def __repr__(self) -> str:
        return f"<session {self.id} on {self.board}>"

    async def __aenter__(self) -> AsyncSession:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends the session and its run. Its snapshots stay. It may have ended already."""
        is_tied = self.id in self._farm._tied
        try:
            await self._link.call(messages.CloseSessionRequest(session=self.id))
        except errors.NotFound:
            pass
        except errors.ConnectionLost:
            if not is_tied:
                raise
        self._farm._tied.pop(self.id, None)

    async def info(self) -> messages.Session:
        """Its state, time, labels, lifetime and `state_hash`, as they are now."""
        return await self._link.call(messages.GetSessionRequest(session=self.id))

    async def pause(self) -> messages.Session:
        """Frees its worker. Whatever needs its machine wakes it."""
        return await self._link.call(messages.PauseRequest(session=self.id))

    async def resume(self, *, from_last_pause: bool = False) -> messages.Session:
        """Wakes it, or with `from_last_pause` takes a lost one back to its last pause."""
        return await self._link.call(
            messages.ResumeRequest(session=self.id, from_last_pause=from_last_pause))

    async def extend(self, lifetime: Duration) -> messages.Session:
        """Makes it last at least so much of the host's time from now."""
        return await self._link.call(
            messages.ExtendRequest(session=self.id, lifetime_ms=to_lifetime_ms(lifetime)))

    async def reset(self, *, power_cycle: bool = False) -> None:
        """Pulses the reset pin, or cycles the power. Unread output is dropped."""
        async with self._turn:
            await self._link.call(messages.ResetRequest(session=self.id, power_cycle=power_cycle))
            self._unread.clear()

    async def reflash(self, *images: Firmware, erase_all: bool = False) -> None:
        """Programs other firmware, and resets. Unread output is dropped."""
        async with self._turn:
            await _images.load(self._link, images,
                               messages.ReflashRequest(session=self.id, erase_all=erase_all))
            self._unread.clear()

    async def snapshot(self, *, temporary: bool = False) -> messages.Snapshot:
        """Saves the whole machine. A temporary one is faster, and ends with the server."""
        async with self._turn:
            snapshot = await self._link.call(
                messages.SnapshotRequest(session=self.id, temporary=temporary))
            self._farm._note_snapshot(snapshot, bytes(self._unread))
        return snapshot

    async def restore(self, snapshot: SnapshotId) -> None:
        """Goes back to a snapshot of the same board, and to the output that was unread then."""
        async with self._turn:
            await self._farm.verbs.restore(session=self.id, snapshot=id_of(snapshot))
            self._unread[:] = self._farm._unread_at.get(id_of(snapshot), b"")

    async def fork(self, count: int = 1, *, labels: Mapping[str, str] | None = None,
                   lifetime: Duration | None = None, keep: bool = False) -> list[AsyncSession]:
        """New sessions in this one's state, with its unread output, `timeout` and `linesep`."""
        if count < 1:
            raise ValueError(f"cannot make {count} forks")
        async with self._turn:
            reply = await self._link.call(messages.ForkRequest(
                session=self.id, count=count, labels=dict(labels or {}),
                lifetime_ms=to_lifetime_ms(lifetime), close_with_connection=not keep))
            forks = [self._farm._adopt(info, is_tied=not keep) for info in reply.sessions]
            for fork in forks:
                fork._unread += self._unread
                fork.timeout, fork.linesep = self.timeout, self.linesep
        return forks

    attempts = from_session(Attempting.attempts)
    fuzz = from_session(Fuzzing.fuzz)

    async def export(self, path: StrPath | None = None) -> bytes:
        """The present state as one self-contained file, which is also written to `path`."""
        snapshot = await self.snapshot(temporary=True)
        try:
            return await self._farm.export_snapshot(snapshot, path)
        finally:
            with contextlib.suppress(errors.RequestError):
                await self._farm.delete_snapshot(snapshot)

    async def create_token(self, lifetime: Duration | None = None, *, name: str = "") -> str:
        """A token that is good for this session alone, by default for an hour."""
        token = await self._link.call(messages.CreateTokenRequest(
            session=self.id, name=name, lifetime_ms=to_lifetime_ms(lifetime)))
        return token.token or ""

    async def read_console(self) -> str:
        """The last 256 KiB that the console has shown, in anybody's runs."""
        return (await self._link.call(messages.ReadConsoleRequest(session=self.id))).text

    async def follow(self) -> AsyncGenerator[str, None]:
        """The console of anybody's runs from now on, until the session or the generator closes."""
        events = self._link.events(messages.FollowConsoleRequest(session=self.id))
        await anext(events, None)  # The first says that it has begun.
        return _texts(events)


async def _texts(events: AsyncGenerator[messages.Event, None]) -> AsyncGenerator[str, None]:
    decode = text_decoder()
    async with contextlib.aclosing(events):
        async for event in events:
            if event.console and event.console.dropped_bytes:
                warnings.warn(f"{event.console.dropped_bytes} bytes of the console came too fast "
                              "to follow, and are left out")
            if event.console and (text := decode(event.console.data)):
                yield text
