"""Feeds as callers name them, which is as the command line does after --into."""
from collections.abc import Sequence

from . import messages
from ._durations import Duration, to_ns

Feed = str | messages.Feed
"""As text: uart, uart:USART3, part:imu, pins:PA0,PA1@5ms, analog:PA1 or buffer:packet,size."""

Texts = str | Sequence[str]


def as_bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data


def as_list(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _pins(text: str) -> messages.PinFeed:
    names, has_step, step = text.partition("@")
    step_ns = to_ns(step.strip()) if has_step else 0
    if has_step and step_ns == 0:
        raise ValueError("a feed's step must be longer than 0")
    return messages.PinFeed(names=[name.strip() for name in names.split(",")], step_ns=step_ns)


def feed_of(feed: Feed) -> messages.Feed:
    if isinstance(feed, messages.Feed):
        return feed
    way, _, rest = (piece.strip() for piece in feed.partition(":"))
    if way == "uart":
        return messages.Feed(uart=messages.UartFeed(name=rest))
    if way == "part" and rest:
        return messages.Feed(part=rest)
    if way == "pins" and rest:
        return messages.Feed(pins=_pins(rest))
    if way == "analog" and rest:
        return messages.Feed(analog=_pins(rest))
    if way == "buffer" and rest:
        name, _, length = (piece.strip() for piece in rest.partition(","))
        return messages.Feed(buffer=messages.BufferFeed(name=name, length=length))
    raise ValueError(f"{feed!r} is no feed: give uart[:NAME], part:NAME, pins:PA0,PA1[@STEP], "
                     "analog:PA1[@STEP] or buffer:NAME[,LENGTH]")


def target_of(into: Feed, fail_at: Texts, done_at: str, settle: Duration, hang: Duration,
              ignore: Texts) -> messages.FuzzTarget:
    return messages.FuzzTarget(into=feed_of(into), fail_at=as_list(fail_at), done_at=done_at,
                               settle_ns=to_ns(settle), hang_ns=to_ns(hang), ignore=as_list(ignore))
