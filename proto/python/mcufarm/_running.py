"""A session's runs and its console: run, step, send and expect."""
import codecs
import dataclasses
import re
from collections.abc import Callable, Sequence
from typing import IO, Any

from . import errors, messages
from ._durations import NS_PER_MS, Duration, duration_text, to_ns
from ._feeds import as_bytes
from ._link import Link
from ._patterns import Found, Pattern, Patterns
from ._result import Result, add_findings, result_of
from ._values import scalar_text

__tracebackhide__ = True

OnConsole = Callable[[str], object]
Place = str | int

_KEPT_BYTES = 4 << 20
_SLICE_NS = 10 * NS_PER_MS
_SLICES_PER_WAIT = 8
"""A slice may grow to this part of the time waited, so that a long wait takes few requests."""
_LOOK_BACK_BYTES = 4096
_AT_REST = ("idle", "stuck", "fault")
_GOING_ON = ("matched", "time-limit", *_AT_REST)
_FAULT_FINDINGS = ("fault", "unhandled-interrupt")


def text_decoder() -> Callable[[bytes], str]:
    """For a stream whose pieces may end in the middle of a character."""
    return codecs.getincrementaldecoder("utf-8")(errors="replace").decode


def input_of(data: str | bytes, **options: Any) -> messages.Input:
    return messages.Input(data=as_bytes(data), **options)


def _awaited(request: messages.RunRequest) -> str:
    goals = [repr(request.until)] if request.until else []
    if request.until_pin:
        goals.append(f"the pin {request.until_pin.name} ({request.until_pin.condition})")
    if request.until_at:
        goals.append(f"reaching {request.until_at}")
    if request.until_value:
        goals.append(f"{request.until_value.name} = {request.until_value.value}")
    return " or ".join(goals)


def _listed(places: Place | Sequence[Place]) -> list[Place]:
    return [places] if isinstance(places, (str, int)) else list(places)


class Running:
    id: str
    _link: Link

    def __init__(self) -> None:
        self.timeout: Duration = 10
        """The virtual time that `expect` waits by default."""
        self.linesep = "\r\n"
        """What `sendline` ends a line with."""
        self.logfile: IO[str] | None = None
        """Gets the console of this object's runs as it comes."""
        self.before = ""
        """The output between the last two matches, or all that is unread after a failed expect."""
        self.after = ""
        """The text of the last match."""
        self.findings: list[messages.Finding] = []
        """Those of all of this object's runs."""
        self.result: Result | None = None
        """That of the latest run."""
        self._match: re.Match[Any] | None = None
        self._unread = bytearray()
        self._transcript = bytearray()
        self._decode = text_decoder()
        self._turn = self._link.waiting.lock()

    @property
    def match(self) -> re.Match[Any]:
        """The last match, with its groups. They are bytes if the pattern was."""
        if self._match is None:
            raise AttributeError("there is no match: expect has not been called, or has failed")
        return self._match

    @property
    def buffer(self) -> str:
        """The output that the next expect starts with."""
        return self._unread.decode(errors="replace")

    @property
    def console(self) -> str:
        """The output of all of this object's runs, or its last 4 MiB."""
        return self._transcript.decode(errors="replace")

    async def send(self, data: str | bytes, *, uart: str = "", pace: str = "",
                   after: str = "") -> None:
        """Queues input, which the firmware takes when it runs. `after` holds it until the console
        has shown that text, and the pace "line" sends it without waiting for the receiver."""
        await self._link.call(messages.SendInputRequest(
            session=self.id, input=input_of(data, uart=uart, pace=pace, after=after)))

    async def sendline(self, line: str | bytes = "", *, uart: str = "") -> None:
        """Sends the text and `linesep`."""
        await self.send(as_bytes(line) + self.linesep.encode(), uart=uart)

    async def cancel(self) -> bool:
        """Ends the run in progress, whoever asked for it. Returns whether there was one."""
        return (await self._link.call(messages.CancelRequest(session=self.id))).cancelled

    async def run(self, duration: Duration | None = None, *, until: str = "",
                  until_pin: str | tuple[str, str] | None = None, until_at: str = "",
                  until_value: tuple[str, object] | None = None, input: str | bytes = b"",
                  breakpoints: Place | Sequence[Place] = (),
                  watchpoints: Place | Sequence[Place] = (), stop_on_fault: bool = False,
                  baud: int = 0, trace: bool | Sequence[str] = False, coverage: bool = False,
                  on_console: OnConsole | None = None, check: bool = True) -> Result:
        """Runs for a virtual duration, or else until the machine is at rest (10 s at most).

        It stops early at the text `until`, a pin's change or (name, condition), a place, a
        variable's (name, value), a breakpoint, or a write to a watchpoint. With `check`, a fault,
        a hang, a failing exit code, an error finding or an unmet until raises a RunError.
        """
        request = messages.RunRequest(
            session=self.id, duration_ns=None if duration is None else to_ns(duration), until=until,
            until_at=until_at, input=input_of(input) if input else None, baud=baud,
            stop_on_fault=stop_on_fault, gather_coverage=coverage)
        if until_pin:
            name, condition = (until_pin, "changes") if isinstance(until_pin, str) else until_pin
            request.until_pin = messages.PinCondition(name=name, condition=condition)
        if until_value:
            name, value = until_value
            request.until_value = messages.NamedValue(name=name, value=scalar_text(value))
        request.breakpoints = [
            messages.Breakpoint(place=place) if isinstance(place, str)
            else messages.Breakpoint(address=place) for place in _listed(breakpoints)]
        request.watchpoints = [
            messages.Watchpoint(name=place) if isinstance(place, str)
            else messages.Watchpoint(address=place) for place in _listed(watchpoints)]
        if trace:
            words = [] if isinstance(trace, bool) else _listed(trace)
            request.trace = messages.TraceOptions(filter=list(map(str, words)))
        async with self._turn:
            result = await self._run(request, on_console)
        return result.check() if check else result

    async def step(self, count: int = 1, *, by: str = "instruction", check: bool = True) -> Result:
        """Steps by "instruction", "line", "over" or "out"."""
        if count < 1:
            raise ValueError(f"cannot take {count} steps")
        request = messages.RunRequest(session=self.id, step=messages.Step(by=by, count=count))
        async with self._turn:
            result = await self._run(request, None)
        return result.check() if check else result

    def _keep_result(self, result: Result) -> Result:
        self.result = result
        for kept in (self._unread, self._transcript):
            kept += result.output
            del kept[:-_KEPT_BYTES]
        add_findings(self.findings, result.findings)
        return result

    async def _run(self, request: messages.RunRequest, on_console: OnConsole | None) -> Result:
        def show(event: messages.Event) -> None:
            if event.console and (text := self._decode(event.console.data)):
                if self.logfile:
                    self.logfile.write(text)
                    self.logfile.flush()
                if on_console:
                    on_console(text)

        def keep(reply: messages.RunResult) -> Result:
            return self._keep_result(result_of(reply, _awaited(request)))

        request.stream_console = bool(on_console or self.logfile)
        return keep(await self._link.call(request, show, on_interrupted=keep))

    async def expect(self, pattern: Pattern | Sequence[Pattern], timeout: Duration | None = None, *,
                     on_console: OnConsole | None = None, ignore_findings: bool = False) -> int:
        """Runs until the console shows the pattern, and returns its index in a list of them.

        Text and bytes are taken literally; a regular expression must be compiled. It sets `before`,
        `after` and `match`, and keeps the output after the match for the next call. `timeout` is
        virtual time. A RunError says why there was no match, or that an error finding came first.
        """
        patterns = Patterns(pattern)
        timeout_ns = to_ns(self.timeout if timeout is None else timeout)
        async with self._turn:
            self.after, self._match = "", None
            try:
                found = await self._await_match(patterns, timeout_ns, on_console, ignore_findings)
            except errors.RunError as error:
                self.before, self.result = self.buffer, error.result
                raise
            self.before = self._unread[:found.start].decode(errors="replace")
            self.after = self._unread[found.start:found.end].decode(errors="replace")
            self._match = found.match
            del self._unread[:found.end]
            return found.which

    expect_exact = expect

    def _is_final(self, found: Found, earlier: Found | None) -> bool:
        """Whether a match cannot be part of a longer one, as "4" of "42" is for a number."""
        if found.is_literal or self._unread.find(b"\n", max(found.end - 1, 0)) >= 0:
            return True
        return earlier is not None and (earlier.start, earlier.end) == (found.start, found.end)

    async def _await_match(self, patterns: Patterns, timeout_ns: int, on_console: OnConsole | None,
                           ignore_findings: bool) -> Found:
        """The server stops at text only. So for other patterns this runs a line or a slice of
        virtual time at a time, which unlike cancelling a run does not depend on the host."""
        found = patterns.find(self._unread)
        if found and self._is_final(found, None):
            return found
        start_ns = (await self._link.call(messages.GetSessionRequest(session=self.id))).time_ns
        waited_ns, reason = 0, ""
        findings: list[messages.Finding] = []
        while True:
            ending = patterns.ending(self._unread)
            duration_ns = timeout_ns - waited_ns
            if found:
                duration_ns = min(duration_ns, _SLICE_NS)
            elif not ending and reason not in _AT_REST:
                duration_ns = min(duration_ns, max(_SLICE_NS, waited_ns // _SLICES_PER_WAIT))
            result = await self._run(messages.RunRequest(
                session=self.id, duration_ns=duration_ns, until=ending or "\n"), on_console)
            result.missed = ""
            add_findings(findings, result.findings)
            waited_ns, reason = result.time_ns - start_ns, result.reason
            is_over = waited_ns >= timeout_ns or reason not in _GOING_ON

            # Searching everything after each line would make a long wait quadratic.
            earlier, recent = found, self._unread[-len(result.output) - _LOOK_BACK_BYTES:]
            if earlier or is_over or patterns.find(recent):
                found = patterns.find(self._unread)
            # A fault that ended the run came after all of its output.
            is_wrong = not ignore_findings and any(
                not (found and reason == "fault" and finding.kind in _FAULT_FINDINGS)
                for finding in result.error_findings)
            if found and not is_wrong and (is_over or self._is_final(found, earlier)):
                return found
            if is_wrong or is_over:
                missed = "" if found else (
                    f"{patterns} within {duration_text(timeout_ns)}{patterns.advice()}")
                whole = dataclasses.replace(result, findings=findings, missed=missed,
                                            console=self.buffer, console_bytes=bytes(self._unread))
                raise (whole._failure(not ignore_findings) or errors.Timeout)(whole)
