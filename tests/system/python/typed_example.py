"""A program that uses the package, for mypy and to run. Its argument is the example shell.

Strict mypy reports a "type: ignore" that is not needed, so each one here is a mistake that the
package's types must catch.
"""
import asyncio
import re
import sys
from pathlib import Path

from mcufarm import AsyncFarm, Farm, Result, Session, Start, messages


def total_after_adding(board: Session, number: int) -> int:
    board.sendline(f"add {number}")
    board.expect(re.compile(r"total (\d+)"), timeout="100ms")
    return int(board.match[1])


def blocking(firmware: Path) -> list[int]:
    with Farm() as farm:
        board = farm.create("nrf52840_dk", firmware)
        board.expect("> ")
        return [total_after_adding(fork, n) for n, fork in enumerate(board.fork(3))]


async def with_asyncio(firmware: Path) -> Result:
    async with AsyncFarm() as farm:
        health: messages.Health = await farm.verbs.health()
        assert health.version
        return await farm.run("nrf52840_dk", firmware, until="> ")


async def mistakes(farm: Farm, board: Session, async_farm: AsyncFarm) -> None:
    farm.create("microbit", 5)  # type: ignore[arg-type]
    farm.create("microbit", "a.elf", label={})  # type: ignore[call-arg]
    board.fork(2)[0].expect(5)  # type: ignore[arg-type]
    board.run().stop.cause  # type: ignore[attr-defined]
    board.before = 5  # type: ignore[assignment]
    farm.verbs.describe_board(board=5)  # type: ignore[arg-type]
    farm.verbs.list_boards().sessions  # type: ignore[attr-defined]
    farm.call(messages.HealthRequest()).boards  # type: ignore[attr-defined]
    board.attempts(seed=5)  # type: ignore[call-arg]
    board.attempts().reopen(0).expect(5)  # type: ignore[arg-type]
    [result.verdict for result in farm.attempts(board)]  # type: ignore[attr-defined]
    farm.fuzz(Start("microbit", "a.elf"), into=5)  # type: ignore[arg-type]
    board.fuzz().failures[0].input.encode()  # type: ignore[attr-defined]
    await board.run()  # type: ignore[misc]
    (await async_farm.verbs.health()).boards  # type: ignore[attr-defined]


if __name__ == "__main__":
    assert blocking(Path(sys.argv[1])) == [0, 1, 2]
    assert asyncio.run(with_asyncio(Path(sys.argv[1]))).reason == "matched"
