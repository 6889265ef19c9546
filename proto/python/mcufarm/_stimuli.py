"""What is done to a session's board from outside: pins, buttons and parts.

Each takes effect now, or after `delay` of virtual time.
"""
from . import messages
from ._durations import Duration, to_ns
from ._feeds import Feed, as_bytes, feed_of
from ._link import Link

__tracebackhide__ = True

_DRIVES: dict[object, str] = {True: "high", False: "low", None: "float"}


class Stimulating:
    id: str
    _link: Link

    async def stimulate(self, *stimuli: messages.Stimulus, cancel_pending: bool = False) -> None:
        """Gives all of the stimuli or none. `cancel_pending` drops earlier ones still to come."""
        await self._link.call(messages.StimulateRequest(
            session=self.id, stimuli=list(stimuli), cancel_pending=cancel_pending))

    async def _give(self, delay: Duration | None, stimulus: messages.Stimulus) -> None:
        stimulus.delay_ns = None if delay is None else to_ns(delay)
        await self.stimulate(stimulus)

    async def set_pin(self, name: str, level: bool | int | str | None, *,
                      delay: Duration | None = None) -> None:
        """Drives a pin: True or "high", False or "low", and None or "float" to let go."""
        drive = _DRIVES.get(level, level)
        if not isinstance(drive, str):
            raise ValueError(f"a pin's level is True, False or None, not {level!r}; "
                             "set_voltage takes volts")
        await self._give(delay, messages.Stimulus(pin=messages.PinStimulus(name=name, drive=drive)))

    async def set_voltage(self, name: str, volts: float, *, delay: Duration | None = None) -> None:
        """Puts an analog voltage on a pin."""
        await self._give(delay, messages.Stimulus(pin=messages.PinStimulus(name=name, volts=volts)))

    async def press(self, button: str, hold: Duration | None = None, *,
                    delay: Duration | None = None) -> None:
        """Presses a button, and releases it after `hold`, or else leaves it pressed."""
        hold_ns = 0 if hold is None else max(to_ns(hold), 1)
        await self._give(delay, messages.Stimulus(
            button=messages.ButtonStimulus(name=button, hold_ns=hold_ns)))

    async def release(self, button: str, *, delay: Duration | None = None) -> None:
        """Releases a button."""
        await self._give(delay, messages.Stimulus(
            button=messages.ButtonStimulus(name=button, action="release")))

    async def set_part(self, part: str, /, *, delay: Duration | None = None,
                       **values: float) -> None:
        """Sets a part's values: set_part("tmp102", temperature=21.5)."""
        await self._give(delay, messages.Stimulus(
            part_values=messages.PartValuesStimulus(part=part, values=values)))

    async def set_part_fault(self, part: str, kind: str, *, skip: int = 0, count: int = 0,
                             stall: Duration = 0, delay: Duration | None = None) -> None:
        """Makes a part fail, as in "nack-address" or "vanish", or with "none" work again."""
        fault = messages.PartFault(kind=kind, skip=skip, count=count, stall_ns=to_ns(stall))
        await self._give(delay, messages.Stimulus(
            part_fault=messages.PartFaultStimulus(part=part, fault=fault)))

    async def write_part_memory(self, part: str, offset: int, data: bytes, *,
                                delay: Duration | None = None) -> None:
        """Changes the contents of an EEPROM or a flash chip."""
        await self._give(delay, messages.Stimulus(
            part_memory=messages.PartMemoryStimulus(part=part, offset=offset, data=data)))

    async def feed(self, data: str | bytes, *, into: Feed = "uart",
                   delay: Duration | None = None) -> None:
        """Gives bytes as a fuzzer does: to a UART, as a part's replies, on pins or in a buffer."""
        await self._give(delay, messages.Stimulus(
            feed=messages.FeedStimulus(into=feed_of(into), data=as_bytes(data))))
