"""A farm for asyncio: making and finding sessions, and what belongs to no session."""
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import _images, messages
from ._attempts import Attempting
from ._codec import Call, M
from ._dial import StrPath
from ._durations import Duration, to_lifetime_ms, to_ns
from ._fuzzing import Fuzzing
from ._images import Content, Firmware
from ._link import Link, OnEvent
from ._result import Result
from ._running import OnConsole
from ._session import AsyncSession
from ._start import Part, SnapshotId, id_of, specs_of
from ._verbs import AsyncCaller
from ._waiting import Asyncio, Waiting

__tracebackhide__ = True

CONNECT_TIMEOUT_S = 30
_SESSIONS_PER_PAGE = 1000


class AsyncVerbs(AsyncCaller, messages.VerbTable):
    """Every verb of the protocol, as it is."""


class AsyncFarm(Attempting, Fuzzing):
    """A connection to a server, or a private broker. It connects at its first use.

    `url`, `token` and `ca_file` default to MCUFARM_URL, MCUFARM_TOKEN and MCUFARM_CA_FILE. With no
    URL it starts `broker`, or MCUFARM_BROKER, or the mcufarm-broker beside `mcufarm` on PATH.

    Leaving `async with` closes the sessions that it created or forked without keep=True. A private
    broker ends then, with all that it holds.
    """
    _waiting: Waiting = Asyncio()

    def __init__(self, url: str | None = None, *, token: str | None = None,
                 ca_file: StrPath | None = None, broker: StrPath | None = None,
                 connect_timeout: Duration = CONNECT_TIMEOUT_S) -> None:
        self._link = Link(self._waiting, url, token, ca_file, broker, to_ns(connect_timeout) / 1e9)
        self.url = self._link.url
        """Empty for a private broker."""
        self.verbs = AsyncVerbs(self._link.call)
        self._tied: dict[str, AsyncSession] = {}
        self._unread_at: dict[str, bytes] = {}
        self._journal: list[AsyncSession | messages.Snapshot] | None = None
        """What has been made, while the pytest plugin wants to know."""

    async def __aenter__(self) -> "AsyncFarm":
        await self._link.connect()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Does what leaving `with` does."""
        await self._link.close([messages.CloseSessionRequest(session=session)
                                for session in list(self._tied)])

    async def call(self, request: Call[M], on_event: OnEvent | None = None) -> M:
        """Makes any request of `mcufarm.messages`, and returns its reply."""
        return await self._link.call(request, on_event)

    def _adopt(self, info: messages.Session, is_tied: bool) -> AsyncSession:
        session = AsyncSession(self, info)
        if is_tied:
            self._tied[session.id] = session
        if self._journal is not None:
            self._journal.append(session)
        return session

    def _note_snapshot(self, snapshot: messages.Snapshot, unread: bytes) -> None:
        if unread:
            self._unread_at[snapshot.id] = unread
        if self._journal is not None:
            self._journal.append(snapshot)

    async def create(self, board: str = "", *images: Firmware, snapshot: SnapshotId = "",
                     parts: Sequence[Part] = (), labels: Mapping[str, str] | None = None,
                     lifetime: Duration | None = None, seed: int | None = None,
                     lenient: bool = False, engine: str = "", keep: bool = False) -> AsyncSession:
        """A session from a board and its firmware, at power-on, or else from a snapshot.

        With `keep` it stays on the server after this Farm has closed. `lifetime` is real time.
        """
        info = await _images.load(self._link, images, messages.CreateSessionRequest(
            board=board, snapshot=id_of(snapshot), parts=specs_of(parts), labels=dict(labels or {}),
            lifetime_ms=to_lifetime_ms(lifetime), seed=seed, lenient=lenient, engine=engine,
            close_with_connection=not keep))
        session = self._adopt(info, is_tied=not keep)
        session._unread += self._unread_at.get(id_of(snapshot), b"")
        return session

    async def run(self, board: str, *images: Firmware, duration: Duration | None = None,
                  until: str = "", input: str | bytes = b"", after: str = "",
                  parts: Sequence[Part] = (), seed: int | None = None, lenient: bool = False,
                  engine: str = "", stop_on_fault: bool = False, baud: int = 0,
                  on_console: OnConsole | None = None, check: bool = True) -> Result:
        """Creates a session, runs it and closes it. `after` holds the input until that text."""
        async with await self.create(board, *images, parts=parts, seed=seed, lenient=lenient,
                                     engine=engine) as session:
            if input:
                await session.send(input, after=after)
            return await session.run(duration, until=until, stop_on_fault=stop_on_fault, baud=baud,
                                     on_console=on_console, check=check)

    async def attach(self, session: messages.Session | str) -> AsyncSession:
        """A session that exists, by its id. Closing this Farm does not close another's session."""
        info = await self.verbs.get_session(
            session=session.id if isinstance(session, messages.Session) else session)
        return self._tied.get(info.id) or self._adopt(info, is_tied=False)

    async def list_sessions(self, *, labels: Mapping[str, str] | None = None, state: str = "",
                            page_size: int = _SESSIONS_PER_PAGE) -> list[messages.Session]:
        """The tenant's sessions that have all of the labels, the oldest first, from all pages."""
        sessions: list[messages.Session] = []
        page: str | None = ""
        while page is not None:
            reply = await self.verbs.list_sessions(labels=dict(labels or {}), state=state,
                                                   max_sessions=page_size, page=page)
            sessions += reply.sessions
            page = reply.next_page
        return sessions

    async def list_boards(self) -> list[messages.BoardSummary]:
        """The boards that the farm has."""
        return (await self.verbs.list_boards()).boards

    async def describe_board(self, board: str) -> messages.Board:
        """A board's memories, pins, buses and devices, and what is not modelled."""
        return await self.verbs.describe_board(board=board)

    async def put_image(self, content: Content) -> messages.Image:
        """Stores firmware until it is deleted, so that `create` need not upload it each time."""
        return await _images.put(self._link, content, temporary=False)

    async def list_snapshots(self, session: str = "") -> list[messages.Snapshot]:
        """All of the tenant's snapshots, or those of the session with that id."""
        return (await self.verbs.list_snapshots(session=session)).snapshots

    async def delete_snapshot(self, snapshot: SnapshotId) -> None:
        """Sessions that were made from it keep working."""
        await self.verbs.delete_snapshot(snapshot=id_of(snapshot))
        self._unread_at.pop(id_of(snapshot), None)

    async def export_snapshot(self, snapshot: SnapshotId, path: StrPath | None = None, *,
                              without_images: bool = False) -> bytes:
        """A snapshot as one self-contained file, which is also written to `path`."""
        data = (await self.verbs.export_snapshot(snapshot=id_of(snapshot),
                                                 without_images=without_images)).data
        if path is not None:
            file = Path(path)
            await self._waiting.offload(lambda: file.write_bytes(data))
        return data

    async def import_snapshot(self, content: Content, *,
                              temporary: bool = False) -> messages.Snapshot:
        """Takes an exported file, by its path or as bytes."""
        snapshot = await self.verbs.import_snapshot(
            data=await _images.read(self._link, content), temporary=temporary)
        self._note_snapshot(snapshot, b"")
        return snapshot
