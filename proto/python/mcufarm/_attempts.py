"""Many attempts from one state, and what became of them."""
from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, cast

from . import _images, messages
from ._durations import Duration, to_lifetime_ms, to_ns
from ._feeds import Texts, as_bytes, as_list
from ._images import Firmware
from ._result import result_of
from ._running import input_of
from ._start import Origin, Starting, origin_of

if TYPE_CHECKING:
    from ._farm import AsyncFarm
    from ._session import AsyncSession

__tracebackhide__ = True

Which = Literal["all", "failures", "successes"]


@dataclasses.dataclass
class Attempt:
    """What one attempt has of its own. Its stimuli follow the shared ones, and the rest replaces
    what is shared."""
    name: str = ""
    _: dataclasses.KW_ONLY
    input: str | bytes = b""
    stimuli: Sequence[messages.Stimulus] = ()
    seed: int | None = None
    images: Sequence[Firmware] = ()
    duration: Duration | None = None
    until: str = ""


def _run_of(duration: Duration | None, until: str, input: str | bytes,
            stimuli: Sequence[messages.Stimulus]) -> messages.RunRequest:
    return messages.RunRequest(duration_ns=None if duration is None else to_ns(duration),
                               until=until, input=input_of(input) if input else None,
                               stimuli=list(stimuli))


def _sweeps_of(inputs: Iterable[str | bytes] | None, seeds: int | range | None
               ) -> list[messages.Sweep]:
    sweeps = []
    if inputs is not None:
        if isinstance(inputs, (str, bytes)):
            raise TypeError("inputs is a list; one text for all attempts is input")
        sweeps.append(messages.Sweep(inputs=messages.InputSweep(data=list(map(as_bytes, inputs)))))
    if seeds is not None:
        seeds = range(seeds) if isinstance(seeds, int) else seeds
        if seeds.step != 1 or not seeds:
            raise ValueError(f"seeds must count up by 1, and {seeds} does not")
        sweeps.append(messages.Sweep(count=len(seeds), seed=messages.SeedSweep(first=seeds.start)))
    return sweeps


@dataclasses.dataclass(kw_only=True, repr=False, eq=False)
class Summary(messages.AttemptsReply):
    """It has every field of AttemptsReply, and prints each outcome with its verdict."""

    @property
    def ok(self) -> bool:
        """Whether all of the attempts were made, and none failed."""
        return self.failures == 0 and self.done == self.total

    def __str__(self) -> str:
        lines = [self.message]
        for outcome in self.outcomes:
            first = outcome.ranges[0].first if outcome.ranges else 0
            own = f" ({outcome.attempt})" if outcome.attempt else ""
            lines.append(f"{outcome.count} {'passed' if outcome.success else 'failed'} "
                         f"like attempt {first}{own}:")
            verdict = result_of(outcome.result or messages.RunResult())
            lines += (f"    {line}" for line in str(verdict).split("\n"))
        return "\n".join(lines)


class AsyncAttempts:
    """Attempts, which are made when they are iterated over or their summary is asked for."""

    def __init__(self, origin: Origin, request: messages.AttemptsRequest) -> None:
        self._origin, self._request = origin, request
        self._summary: Summary | None = None

    def __aiter__(self) -> AsyncGenerator[messages.AttemptResult, None]:
        return self.results()

    def _keep(self, reply: messages.AttemptsReply) -> Summary:
        self._summary = Summary(**vars(reply))
        return self._summary

    async def results(self, which: Which = "all") -> AsyncGenerator[messages.AttemptResult, None]:
        """Makes the attempts, and gives their results in order as they come. Closing the generator
        cancels the rest."""
        request = dataclasses.replace(self._request, stream=which)
        async with contextlib.aclosing(
                self._origin.farm._link.events(request, self._keep)) as events:
            async for event in events:
                for result in event.attempts.results if event.attempts else ():
                    yield result

    async def summary(self) -> Summary:
        """The counts and the distinct outcomes. Unless an iteration has come to its end, this makes
        the attempts, which is fastest with no result sent for each."""
        return self._summary or self._keep(
            await self._origin.farm.call(dataclasses.replace(self._request, stream="none")))

    async def reopen(self, index: int, *, at_start: bool = False,
                     labels: Mapping[str, str] | None = None, lifetime: Duration | None = None,
                     keep: bool = False) -> AsyncSession:
        """A session in which that attempt has just ended; or, with `at_start`, one that has been
        given its input and stimuli, and has yet to run."""
        farm = self._origin.farm
        reply = await farm.call(dataclasses.replace(
            self._request, stream="none", reopen=messages.Reopen(
                index=index, at_start=at_start, labels=dict(labels or {}),
                lifetime_ms=to_lifetime_ms(lifetime), close_with_connection=not keep)))
        session = farm._adopt(reply.session or messages.Session(), is_tied=not keep)
        for outcome in reply.outcomes:
            session._keep_result(result_of(outcome.result or messages.RunResult()))
        return session


class Attempting:
    async def attempts(self, start: Starting, *, each: Iterable[Attempt] = (),
                       inputs: Iterable[str | bytes] | None = None,
                       seeds: int | range | None = None, sweeps: Sequence[messages.Sweep] = (),
                       duration: Duration | None = None, until: str = "", until_at: str = "",
                       input: str | bytes = b"", stimuli: Sequence[messages.Stimulus] = (),
                       stop_on_fault: bool = False, read_variables: Texts = (),
                       stop_at: Literal["", "success", "failure"] = "",
                       ignore_console: bool = False, max_outcomes: int = 0,
                       max_workers: int = 0) -> AsyncAttempts:
        """One attempt for every combination of `each`, `inputs`, `seeds` and `sweeps`, numbered
        from 0 with the last of those changing fastest. All start from one state, and are runs with
        the options from `duration` to `read_variables`."""
        farm = cast("AsyncFarm", self)
        request = messages.AttemptsRequest(
            run=dataclasses.replace(_run_of(duration, until, input, stimuli), until_at=until_at,
                                    stop_on_fault=stop_on_fault,
                                    read_variables=as_list(read_variables)),
            sweeps=[*_sweeps_of(inputs, seeds), *sweeps], stop_at=stop_at,
            ignore_console=ignore_console, max_outcomes=max_outcomes, max_workers=max_workers)
        for own in each:
            request.attempts.append(messages.Attempt(
                name=own.name, run=_run_of(own.duration, own.until, own.input, own.stimuli),
                seed=own.seed, images=await _images.names(farm._link, own.images)))
        origin = await origin_of(farm, start)
        request.start = origin.message
        return AsyncAttempts(origin, request)
