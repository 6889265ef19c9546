"""Attempts, fuzzing and feeds."""
import asyncio
import gc

import pytest

from conftest import FIRMWARE, MOODS, SHELL, STM32, eventually
from mcufarm import AsyncFarm, Attempt, Farm, InvalidArgument, Start, messages


def test_results_stream_in_order_and_an_attempt_reopens(farm):
    attempts = farm.attempts(Start(STM32, MOODS), inputs=["0", "f", b"7"], seeds=2)
    results = list(attempts)
    assert [(result.index, result.reason) for result in results] == list(
        enumerate(["exited"] * 2 + ["fault"] * 2 + ["exited"] * 2))
    summary = attempts.summary()
    assert (summary.successes, summary.failures, summary.ok) == (2, 4, False)
    assert "2 failed like attempt 2" in str(summary) and "moods.c" in str(summary)
    assert [result.index for result in attempts.results("successes")] == [0, 1]

    crashed = attempts.reopen(3)
    assert crashed.info().state_hash == results[3].state_hash
    assert crashed.result.reason == "fault"
    assert attempts.reopen(4, at_start=True).run(check=False).exit_code == 7


def test_each_attempt_has_its_own(farm, shell):
    shell.run(input="add 40\r")
    each = [Attempt("one", input="add 1\r"), Attempt("two", input="add 2\r"), Attempt("none")]
    summary = farm.attempts(shell.snapshot(temporary=True), each=each, until="total 42",
                            stop_at="success").summary()
    assert (summary.done, summary.stopped_at.attempt) == (2, "two")
    with pytest.raises(InvalidArgument):
        shell.attempts(until_at="nowhere").summary()


def test_leaving_the_loop_cancels_and_a_sessions_state_is_not_kept(server):
    with Farm(server.unix, token=server.token("many")) as farm:
        board = farm.create(STM32, MOODS)
        attempts = board.attempts(input="0", seeds=10**12)
        assert next(iter(attempts)).index == 0
        assert len(farm.list_snapshots()) == 1
        del attempts
        gc.collect()
        eventually(lambda: not farm.list_snapshots())
        kept = board.attempts(input="0")
        assert kept.summary().ok
    with Farm(server.unix, token=server.token("many")) as farm:
        assert not farm.list_snapshots()


def test_a_failure_is_found_and_replayed(farm, shell):
    search = farm.fuzz(Start(STM32, SHELL, after="> "), fail_at="add", inputs=["add 12\r"],
                       stop_on_failure=True, save_corpus=True)
    failure, = search.failures
    assert failure.kind == "reached" and "shell.c" in str(search)
    replayed = search.replay(failure).result
    assert (replayed.time_ns, replayed.stop.backtrace) == (failure.result.time_ns,
                                                           failure.result.stop.backtrace)
    assert shell.try_input(failure.input, fail_at="add").failure.id == failure.id
    harmless = shell.try_input("echo\r", fail_at="add")
    assert harmless.failure is None and harmless.edges
    assert not shell.fuzz(corpus=search.corpus, max_executions=10).failures
    farm.verbs.delete_image(image=search.corpus)


@pytest.mark.parametrize("image, options", [
    (SHELL, {"fail_at": "add", "inputs": ["add\r"]}),
    (FIRMWARE / "parts_tilt.elf", {"into": "part:accelerometer"})])
def test_a_replay_from_power_on_is_exact(farm, image, options):
    """The search skips the boot, up to where its first byte goes on the wire."""
    search = farm.fuzz(Start(STM32, image), max_executions=50, stop_on_failure=True, **options)
    failure = search.failures[0]
    assert search.replay(failure).result.state_hash == failure.result.state_hash


def test_progress_may_end_a_search_which_then_resumes(shell):
    search = shell.fuzz(time="1h", on_progress=lambda progress: progress.counts.corpus_inputs > 3)
    assert search.ended_by == "cancelled" and len(search.inputs) > 3
    resumed = shell.fuzz(inputs=search.inputs, max_executions=len(search.inputs), max_workers=1)
    assert resumed.counts.corpus_inputs > 3


def test_feeds_are_named_as_on_the_command_line(shell):
    shell.feed(b"\x2a\0\0\0", into="buffer:total")
    shell.feed(b"\x02\x01", into="pins:PA1, PA4@2ms")
    shell.feed("add 1\r", delay="1ms")
    shell.expect("total 43")
    assert [shell.read_pin(name).high for name in ("PA1", "PA4")] == [True, False]
    shell.feed(b"\xff\xff", into=messages.Feed(analog=messages.PinFeed(names=["PA4"])))
    assert shell.read_pin("PA4").volts == 3
    with pytest.raises(ValueError, match="is no feed"):
        shell.feed(b"", into="part")


def test_asyncio():
    async def main():
        async with AsyncFarm() as farm:
            board = await farm.create(STM32, MOODS)
            attempts = await board.attempts(inputs=["0", "7"])
            return [result.success async for result in attempts], await attempts.summary()

    successes, summary = asyncio.run(main())
    assert successes == [True, False] and summary.done == 2
