"""Requests and their answers: connecting, waiting out the rate limit, and cancelling."""
import os
import weakref
from collections.abc import AsyncGenerator, Callable
from typing import Any, cast

from . import _dial, errors, messages
from ._backlog import Backlog
from ._codec import Call, M, Message
from ._connection import Connection
from ._dial import StrPath
from ._waiting import Mailbox, Waiting

__tracebackhide__ = True

OnEvent = Callable[[messages.Event], object]

_RATE_LIMIT = "requests_per_second"
_FAREWELL_TIMEOUT_S = 10
"""How long a server is given to confirm a cancel or a close."""


def _setting(given: str | None, variable: str) -> str:
    return os.environ.get(variable, "") if given is None else given


class Link:
    def __init__(self, waiting: Waiting, url: str | None, token: str | None,
                 ca_file: StrPath | None, broker: StrPath | None, timeout_s: float) -> None:
        if url and broker:
            raise ValueError("give a server's URL or a broker to start, not both")
        self.waiting = waiting
        self.url = "" if broker else _setting(url, "MCUFARM_URL")
        self._token = _setting(token, "MCUFARM_TOKEN").strip() if self.url else ""
        self._ca_file = ca_file or os.environ.get("MCUFARM_CA_FILE")
        self._broker = broker
        self._timeout_s = timeout_s
        self._connecting = waiting.lock()
        self._connection: Connection | None = None
        self._is_closed = False
        self._farewells: dict[int, Call[Any]] = {}

    def _dial(self) -> _dial.Peer:
        if self.url:
            return _dial.connect(self.url, self._ca_file, bool(self._token), self._timeout_s)
        return _dial.start_broker(self._broker)

    async def connect(self) -> Connection:
        async with self._connecting:
            if self._connection is None:
                if self._is_closed:
                    raise errors.ConnectionLost("this Farm has been closed")
                connection = Connection(await self.waiting.offload(self._dial))
                try:
                    await self._authenticate(connection)
                except BaseException:
                    await self.waiting.offload(connection.close_and_wait)
                    raise
                weakref.finalize(self, connection.close)
                self._connection = connection
            return self._connection

    async def _authenticate(self, connection: Connection) -> None:
        mailbox = self.waiting.mailbox()
        connection.submit(connection.new_id(), messages.AuthenticateRequest(token=self._token),
                          mailbox.put)
        answer = await mailbox.get(self._timeout_s)
        if answer is None:
            raise errors.Unreachable(f"{self.url or 'the private broker'} did not answer within "
                                     f"{self._timeout_s:g} s")
        if isinstance(answer, messages.Error):
            if answer.code == errors.Unauthenticated.code and not self._token:
                answer.message += "; give it as Farm(token=...) or in MCUFARM_TOKEN"
            # The first release had no tokens.
            if self._token or answer.code != errors.UnknownVerb.code:
                raise errors._from_message(answer)

    async def close(self, last_requests: list[Call[Any]]) -> None:
        async with self._connecting:
            connection, was_closed, self._is_closed = self._connection, self._is_closed, True
        if connection is None:
            return
        try:
            if self.url and not was_closed:
                mailbox = self.waiting.mailbox()
                last_requests = last_requests + list(self._farewells.values())
                self._farewells.clear()
                for request in last_requests:
                    connection.submit(connection.new_id(), request, mailbox.put)
                for _ in last_requests:
                    if await mailbox.get(_FAREWELL_TIMEOUT_S) is None:
                        break
        finally:
            connection.close()
            await self.waiting.offload(connection.close_and_wait)

    async def call(self, request: Call[M], on_event: OnEvent | None = None,
                   on_interrupted: Callable[[M], object] | None = None) -> M:
        """If the wait is interrupted, the request is cancelled. `on_interrupted` then gets its
        reply, before the exception goes on."""
        connection = self._connection or await self.connect()
        while True:
            request_id, mailbox = connection.new_id(), self.waiting.mailbox()
            try:
                connection.submit(request_id, request, mailbox.put)
            except KeyboardInterrupt:
                connection.cancel(request_id)
                raise
            try:
                while isinstance(answer := await mailbox.get(None), messages.Event):
                    if on_event:
                        on_event(answer)
            except BaseException as interruption:
                connection.cancel(request_id)
                if on_interrupted and not isinstance(interruption, GeneratorExit):
                    if isinstance(reply := await _last_answer(mailbox), request.REPLY):
                        on_interrupted(cast(M, reply))
                raise
            if not await self._must_repeat(answer):
                return cast(M, answer)

    async def events(self, request: Call[M], on_reply: Callable[[M], object] | None = None
                     ) -> AsyncGenerator[messages.Event, None]:
        """The request is cancelled if the generator is closed before the reply."""
        connection = await self.connect()
        while True:
            request_id, mailbox = connection.new_id(), Backlog(self.waiting.mailbox())
            try:
                connection.submit(request_id, request, mailbox.put)
                while isinstance(answer := await mailbox.get(None), messages.Event):
                    yield answer
            except BaseException:
                connection.cancel(request_id)
                raise
            if not await self._must_repeat(answer):
                if on_reply:
                    on_reply(cast(M, answer))
                return

    def ask_at_end_of(self, owner: object, request: Call[Any]) -> None:
        """Makes a request once `owner` is garbage, or else as the link closes."""
        if self._connection is not None:
            self._farewells[id(request)] = request
            weakref.finalize(owner, _say_farewell, self._connection, self._farewells, id(request))

    async def _must_repeat(self, answer: Message | None) -> bool:
        """Waits out a refusal for the rate of requests, and raises any other error."""
        if not isinstance(answer, messages.Error):
            return False
        if answer.limit != _RATE_LIMIT or not answer.retry_after_ms:
            raise errors._from_message(answer)
        await self.waiting.sleep(answer.retry_after_ms / 1000)
        return True


def _say_farewell(connection: Connection, farewells: dict[int, Call[Any]], key: int) -> None:
    if request := farewells.pop(key, None):
        connection.tell(request)


async def _last_answer(mailbox: Mailbox) -> Message | None:
    while isinstance(answer := await mailbox.get(_FAREWELL_TIMEOUT_S), messages.Event):
        pass
    return answer
