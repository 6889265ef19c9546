"""One connection's frames. A thread of its own does all reading and writing, so that any thread
or event loop can use it, and an interrupt in one of them never leaves half a frame behind."""
import itertools
import os
import selectors
import socket
import ssl
import struct
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from . import _codec, errors, messages
from ._codec import Call, Message
from ._dial import Peer

Deliver = Callable[[Message], None]
"""Gets a request's Events, then its reply or an Error. It is called on the connection's thread."""

FRAME_MAX_BYTES = 65 << 20
_LENGTH = struct.Struct(">I")
_CHUNK_BYTES = 256 << 10
_ID_FIELD, _ERROR_FIELD, _EVENT_FIELD = 1, 2, 3
# The broker stops reading at 128 unanswered requests. Others wait here, so that these get through.
_MAX_UNANSWERED = 120
_URGENT = (messages.CancelRequest, messages.CloseSessionRequest)
_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class _Request(NamedTuple):
    id: int
    call: Call[Any]
    frame: bytes
    deliver: Deliver


class _Ended(Exception):
    def __init__(self, error: messages.Error) -> None:
        self.error = error


class Connection:
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._pid = os.getpid()
        self._ids = itertools.count(1)
        # It guards the next three. A finalizer may call close() on a thread that holds it.
        self._lock = threading.RLock()
        self._submitted: deque[_Request] = deque()
        self._end: messages.Error | None = None
        self._woken, self._waker = socket.socketpair()
        # The rest belongs to the connection's thread.
        self._held: dict[int, _Request] = {}
        self._unanswered: dict[int, _Request] = {}
        self._unsent: deque[memoryview] = deque()
        self._received = bytearray()
        for stream in (peer.socket, self._woken, self._waker):
            stream.setblocking(False)
        self._thread = threading.Thread(target=self._serve, name="mcufarm", daemon=True)
        self._thread.start()

    def new_id(self) -> int:
        with self._lock:
            return next(self._ids)

    def submit(self, request_id: int, call: Call[Any], deliver: Deliver) -> None:
        if os.getpid() != self._pid:
            raise errors.ConnectionLost("a Farm does not outlast os.fork(): make a new one")
        body = (_codec.encode_field(_ID_FIELD, "uint64", request_id)
                + _codec.encode_field(call.NUMBER, type(call), call))
        if len(body) > FRAME_MAX_BYTES:
            raise errors.LimitReached(f"the {call.VERB} request has {len(body)} bytes, and a frame "
                                      f"takes {FRAME_MAX_BYTES >> 20} MiB at most")
        with self._lock:
            if self._end is not None:
                deliver(self._end)
                return
            frame = _LENGTH.pack(len(body)) + body
            self._submitted.append(_Request(request_id, call, frame, deliver))
            self._wake()

    def tell(self, call: Call[Any]) -> None:
        """Makes a request whose answer nobody waits for."""
        if os.getpid() == self._pid:
            self.submit(self.new_id(), call, lambda _: None)

    def cancel(self, request_id: int) -> None:
        self.tell(messages.CancelRequest(request=request_id))

    def close(self) -> None:
        if os.getpid() != self._pid:
            return
        with self._lock:
            if self._end is None:
                self._end = messages.Error(code=errors.ConnectionLost.code,
                                           message="this Farm has been closed")
                self._wake()

    def close_and_wait(self) -> None:
        self.close()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _wake(self) -> None:
        try:
            self._waker.send(b"!")
        except BlockingIOError:
            pass  # It has enough to be woken by.

    # ---- The connection's thread

    def _serve(self) -> None:
        end = self._lost("its thread failed")
        try:
            self._exchange_until_closed()
        except _Ended as ended:
            end = ended.error
        except OSError as error:
            end = self._lost(error.strerror or str(error))
        except _codec.DecodeError as error:
            end = self._lost(f"its answer is not of mcufarm's protocol: {error}")
        finally:
            self._finish(end)

    def _lost(self, cause: str) -> messages.Error:
        return messages.Error(code=errors.ConnectionLost.code,
                              message=f"lost the connection to {self._peer.name}: {cause}")

    def _finish(self, end: messages.Error) -> None:
        with self._lock:
            end = self._end = self._end or end
            self._woken.close()
            self._waker.close()
        for request in (*self._unanswered.values(), *self._held.values(), *self._submitted):
            request.deliver(end)
        self._peer.close()

    def _exchange_until_closed(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._woken, selectors.EVENT_READ)
            selector.register(self._peer.socket, selectors.EVENT_READ)
            while self._end is None:
                self._admit()
                self._write()
                writing = selectors.EVENT_WRITE if self._unsent else 0
                selector.modify(self._peer.socket, selectors.EVENT_READ | writing)
                for key, _ in selector.select():
                    if key.fileobj is self._woken:
                        self._woken.recv(_CHUNK_BYTES)
                    else:
                        self._read()

    def _admit(self) -> None:
        while self._submitted:
            request = self._submitted.popleft()
            if isinstance(request.call, messages.CancelRequest):
                if held := self._held.pop(request.call.request or 0, None):
                    held.deliver(messages.Error(code=errors.Cancelled.code,
                                                message="the request was cancelled"))
            if isinstance(request.call, _URGENT):
                self._send(request)
            else:
                self._held[request.id] = request
        while self._held and len(self._unanswered) < _MAX_UNANSWERED:
            self._send(self._held.pop(next(iter(self._held))))

    def _send(self, request: _Request) -> None:
        self._unanswered[request.id] = request
        self._unsent.append(memoryview(request.frame))

    def _write(self) -> None:
        try:
            while self._unsent:
                sent = self._peer.socket.send(self._unsent[0][:_CHUNK_BYTES])
                self._unsent[0] = self._unsent[0][sent:]
                if not self._unsent[0]:
                    self._unsent.popleft()
        except _WOULD_BLOCK:
            pass
        except OSError:
            while self._read():  # The server may have said why it left.
                pass
            raise

    def _read(self) -> bool:
        """Returns whether there was anything. A chunk holds all of a TLS record."""
        try:
            chunk = self._peer.socket.recv(_CHUNK_BYTES)
        except _WOULD_BLOCK:
            return False
        if not chunk:
            raise _Ended(self._lost("it has ended, or closed the connection"))
        self._received += chunk
        while len(self._received) >= _LENGTH.size:
            size, = _LENGTH.unpack_from(self._received)
            if size > FRAME_MAX_BYTES:
                raise _codec.DecodeError(f"a frame cannot have {size} bytes")
            if len(self._received) < _LENGTH.size + size:
                break
            frame = bytes(self._received[_LENGTH.size:_LENGTH.size + size])
            del self._received[:_LENGTH.size + size]
            self._dispatch(frame)
        return True

    def _dispatch(self, frame: bytes) -> None:
        fields = {(number, wire_type): raw for number, wire_type, raw in _codec.raw_fields(frame)}
        request_id = fields.get((_ID_FIELD, _codec.VARINT), 0)
        bodies = {number: raw for (number, wire_type), raw in fields.items()
                  if wire_type == _codec.DELIMITED}
        if request_id == 0 and _ERROR_FIELD in bodies:
            raise _Ended(_codec.decode(messages.Error, bodies[_ERROR_FIELD]))
        request = self._unanswered.get(request_id)
        if request is None:
            return
        if _EVENT_FIELD in bodies:
            request.deliver(_codec.decode(messages.Event, bodies[_EVENT_FIELD]))
        elif _ERROR_FIELD in bodies:
            request.deliver(_codec.decode(messages.Error, bodies[_ERROR_FIELD]))
            del self._unanswered[request_id]
        elif request.call.NUMBER in bodies:
            request.deliver(_codec.decode(request.call.REPLY, bodies[request.call.NUMBER]))
            del self._unanswered[request_id]
