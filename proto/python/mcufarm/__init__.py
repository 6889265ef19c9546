"""Run and test firmware on simulated microcontrollers.

    with Farm() as farm:
        board = farm.create("nrf52840_dk", "app.elf")
        board.expect("> ")
        board.sendline("add 42")
        board.expect("total 42", timeout="100ms")

AsyncFarm is the same for asyncio. docs/python.md in mcufarm's repository is the manual.
"""
from . import messages
from ._attempts import AsyncAttempts, Attempt, Summary
from ._blocking import Attempts, Farm, Search, Session
from ._durations import Duration
from ._farm import AsyncFarm
from ._feeds import Feed
from ._fuzzing import AsyncSearch, Failure
from ._images import Firmware
from ._patterns import Pattern
from ._result import Result
from ._session import AsyncSession
from ._start import Start
from .errors import (BadFrame, BadImage, BadSnapshot, Busy, Cancelled, ConnectionLost, Error,
                     ErrorFinding, Exited, FarmFailure, Fault, FirmwareError, Forbidden,
                     InternalError, InvalidArgument, LimitReached, NotFound, QuotaReached, Refused,
                     RequestError, RunCancelled, RunError, SessionLost, StorageFailure, Stuck,
                     Timeout, Unauthenticated, Unavailable, UnknownVerb, Unreachable, Untrusted)
from .messages import Finding, PartSpec, Snapshot

__all__ = [
    "AsyncFarm", "AsyncSession", "Duration", "Farm", "Finding", "Firmware", "PartSpec", "Pattern",
    "Result", "Session", "Snapshot", "messages", "BadFrame", "BadImage", "BadSnapshot", "Busy",
    "Cancelled", "ConnectionLost", "Error", "ErrorFinding", "Exited", "FarmFailure", "Fault",
    "FirmwareError", "Forbidden", "InternalError", "InvalidArgument", "LimitReached", "NotFound",
    "QuotaReached", "Refused", "RequestError", "RunCancelled", "RunError", "SessionLost",
    "StorageFailure", "Stuck", "Timeout", "Unauthenticated", "Unavailable", "UnknownVerb",
    "Unreachable", "Untrusted", "AsyncAttempts", "AsyncSearch", "Attempt", "Attempts", "Failure",
    "Feed", "Search", "Start", "Summary",
]
