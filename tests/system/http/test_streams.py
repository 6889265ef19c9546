"""Server-sent events, and clients that leave or do not read."""

import base64
import itertools
import socket
import unittest
from typing import Any

from http_rig import (EVENTS, KIB, MIB, Farm, bearer, begin_reply, events, read_reply, read_to_end,
                      wait_until)


def console_of(received: list[tuple[str, Any]]) -> tuple[str, bytes]:
    pieces = [data for name, data in received if name == "console"]
    return ("".join(piece["text"] for piece in pieces),
            b"".join(base64.b64decode(piece["data"]) for piece in pieces))


class Streams(unittest.TestCase):
    def test_a_run_streams_its_events_and_then_its_reply(self) -> None:
        farm = Farm(self)
        request = {"session": farm.session(), "input": {"text": "bp"}, "waveform": {}}
        received = list(events(begin_reply(farm.send("POST /v1/run", request, EVENTS))))
        name, result = received[-1]
        self.assertEqual((name, result["console"]), ("reply", "ready\n\ufffd\ufffd\xe90\n"))
        self.assertEqual(console_of(received), (result["console"], b"ready\n\0\xff\xc3\xa90\n"))
        self.assertIn("waveform", [name for name, _ in received])
        farm.ask("POST /v1/run", {"session": "x"}, EVENTS).expect(404, "not-found")

    def test_attempts_and_fuzzing_stream_only_if_asked(self) -> None:
        farm = Farm(self)
        start = {"snapshot": farm.call("snapshot", session=farm.session())["id"]}
        request = {"start": start, "sweeps": [{"count": 300, "seed": {}}]}
        received = list(events(begin_reply(farm.send("POST /v1/attempts", request, EVENTS))))
        self.assertEqual([int(result["index"]) for name, data in received if name == "attempts"
                          for result in data["results"]], list(range(300)))
        self.assertEqual(farm.call("attempts", **request)["outcomes"], received[-1][1]["outcomes"])
        farm.ask("POST /v1/attempts", {**request, "stream": "all"}).expect(
            406, "invalid-argument", "come in events")
        farm.ask("POST /v1/attempts", {**request, "reopen": {"close_with_connection": True}}
                 ).expect(400, "invalid-argument", "lifetime_ms")

        def running() -> int:
            return int(farm.call("usage")["tenants"][0]["now"]["running_sessions"])

        with farm.send("POST /v1/fuzz", {"start": start, "time_ms": 3600000}, EVENTS) as client, \
                begin_reply(client) as response:
            next(data for name, data in events(response)
                 if name == "fuzz" and int(data["counts"]["executions"]) > 0)
            wait_until(lambda: running() > 0)
        wait_until(lambda: running() == 0)

    def test_a_follower_gets_whole_characters_and_keep_alives(self) -> None:
        farm = Farm(self, "server: {http_keep_alive: 10ms}")
        session = farm.session()
        stream = events(begin_reply(farm.send(f"GET /v1/sessions/{session}/console")))
        self.assertEqual(next(event for name, event in stream if name != ":")["text"], "")
        self.assertEqual(next(stream), (":", "keep-alive"))
        # Each run echoes one byte.
        text = "a\r\n\n€ data: é\n".encode() + b"\xe2"
        for byte in text:
            data = base64.b64encode(b"e%c" % byte).decode()
            farm.call("run", session=session, input={"data": data})
        farm.call("close_session", session=session)
        received = list(stream)
        self.assertEqual(console_of(received),
                         ("ready\n" + text.decode(errors="replace"), b"ready\n" + text))
        self.assertEqual(received[-1], ("reply", {}))
        farm.reload("")
        farm.ask(f"GET /v1/sessions/{session}/console").expect(404, "not-found")

    def test_a_client_that_leaves_cancels_its_run(self) -> None:
        farm = Farm(self)
        session = farm.session()
        for headers, pipelined in itertools.product(({"Accept": "*/*"}, EVENTS),
                                                    (b"", b"x" * 64 * KIB)):
            with farm.run_for_ever(session, headers=headers) as client:
                farm.await_state(session, "running")
                client.sendall(pipelined)
            farm.await_state(session, "ready")
        client = farm.run_for_ever(session)
        farm.await_state(session, "running")
        farm.call("cancel", session=session)
        self.assertEqual(read_reply(client).json["stop"]["reason"], "cancelled")

    def test_a_client_that_has_read_everything_and_leaves_cancels_its_run(self) -> None:
        farm = Farm(self, "server: {http_keep_alive: 1h}")
        session = farm.session()
        with farm.run_for_ever(session, headers=EVENTS) as client:
            received = b""
            # The firmware prints one line, and no more.
            while b'\\n"' not in received or not received.endswith(b"\n\n\r\n"):
                piece = client.recv(KIB)
                self.assertTrue(piece, received)
                received += piece
        farm.await_state(session, "ready")

    def test_a_client_that_only_shuts_down_its_writing_is_answered(self) -> None:
        farm = Farm(self)
        client = farm.send("POST /v1/health")
        farm.send("GET /healthz", client=client).shutdown(socket.SHUT_WR)
        self.assertEqual(read_to_end(client).count(b"HTTP/1.1 200 OK\r\n"), 2)
        client = farm.send("PUT /v1/images", b"half", {"Content-Length": 8})
        client.shutdown(socket.SHUT_WR)
        self.assertEqual(read_to_end(client), b"")
        self.assertEqual(farm.call("list_images")["images"], [])

        session = farm.session()
        client = farm.run_for_ever(session)
        client.shutdown(socket.SHUT_WR)
        farm.await_state(session, "running")
        wait_until(lambda: client.recv(KIB, socket.MSG_PEEK) == b"HTTP/1.1 ")
        farm.call("cancel", session=session)
        self.assertEqual(read_reply(client).json["stop"]["reason"], "cancelled")
        with farm.run_for_ever(session) as client:
            client.shutdown(socket.SHUT_WR)
            farm.await_state(session, "running")
            client.recv(1, socket.MSG_PEEK)
        farm.await_state(session, "ready")

    def test_a_revoked_token_ends_its_stream(self) -> None:
        farm = Farm(self)
        session = farm.session()
        token = farm.call("create_token", session=session)["token"]
        stream = events(begin_reply(farm.run_for_ever(session, headers=bearer(token) | EVENTS)))
        farm.call("revoke_token", token=token)
        name, data = list(stream)[-1]
        self.assertEqual((name, data["error"]["code"]), ("error", "unauthenticated"))

    def test_a_run_waits_for_its_reader_and_loses_nothing(self) -> None:
        farm = Farm(self)
        session = farm.session()
        client = farm.run_for_ever(session, "n", EVENTS)
        stream = events(begin_reply(client))
        times = [""]

        def stands_still() -> bool:
            times.append(farm.call("get_session", session=session)["time_ns"])
            return times[-20:] == times[-1:] * 20

        wait_until(stands_still)
        text = ""
        while len(text) < 6 * MIB:
            text += console_of([next(stream)])[0]
        numbers = [int(line[:8], 16) for line in text.split("\n")[1:-1]]
        self.assertEqual(numbers, list(range(len(numbers))))

    def test_a_reader_that_stalls_is_closed_and_its_run_cancelled(self) -> None:
        farm = Farm(self)
        session = farm.session()
        client = farm.run_for_ever(session, "n", EVENTS)
        client.recv(1)
        farm.reload("server: {stall_timeout: 50ms}")
        # The close waits behind the unread output, so only sending finds it.
        with self.assertRaises(ConnectionError):
            wait_until(lambda: client.send(b" ") == 0)
        farm.await_state(session, "ready")


if __name__ == "__main__":
    unittest.main()
