"""From the firmware that a caller names to the farm's images."""
import os
import re
from collections.abc import Sequence
from pathlib import Path

from . import errors, messages
from ._dial import StrPath
from ._link import Link

__tracebackhide__ = True

Content = StrPath | bytes | bytearray
Firmware = Content | messages.Image | tuple[Content | messages.Image, int]
"""A path, the file's bytes, or a stored image or its id. A raw binary that does not start at the
start of flash is a pair with its address, or "boot.bin@0x08004000"."""

_Loading = messages.CreateSessionRequest | messages.ReflashRequest
_ID_PREFIX = "sha256:"


async def read(link: Link, content: Content) -> bytes:
    if isinstance(content, (bytes, bytearray)):
        return bytes(content)
    return await link.waiting.offload(Path(content).read_bytes)


async def put(link: Link, content: Content, temporary: bool) -> messages.Image:
    name = os.fsencode(Path(content).name) if isinstance(content, (str, os.PathLike)) else b""
    return await link.call(messages.PutImageRequest(
        data=await read(link, content), name=name.decode(errors="ignore"), temporary=temporary))


async def _name(link: Link, firmware: Firmware) -> str:
    if isinstance(firmware, tuple):
        if len(firmware) != 2 or not isinstance(firmware[1], int):
            raise TypeError("a tuple is an image and its address; give several images one by one")
        return f"{await _name(link, firmware[0])}@{firmware[1]:#x}"
    if isinstance(firmware, messages.Image):
        return firmware.id
    if isinstance(firmware, list):
        raise TypeError("give several images one by one, or a list as *images")
    if isinstance(firmware, str) and not os.path.exists(firmware):
        if firmware.startswith(_ID_PREFIX):
            return firmware
        if placed := re.fullmatch(r"(.+)@(0[xX][0-9a-fA-F]+|[1-9][0-9]*|0)", firmware):
            return await _name(link, (placed[1], int(placed[2], 0)))
    return (await put(link, firmware, temporary=True)).id


async def names(link: Link, images: Sequence[Firmware]) -> list[str]:
    """Uploads those that the farm does not have, which it keeps while the connection lasts."""
    return [await _name(link, firmware) for firmware in images]


def _label(firmware: Firmware) -> str:
    if isinstance(firmware, tuple):
        return _label(firmware[0])
    if isinstance(firmware, (bytes, bytearray)):
        return f"{len(firmware)} bytes"
    return firmware.id if isinstance(firmware, messages.Image) else os.fspath(firmware)


async def load(link: Link, images: Sequence[Firmware], request: _Loading) -> messages.Session:
    """Uploads the images, and makes the request with them."""
    try:
        request.images = await names(link, images)
        return await link.call(request)
    except errors.BadImage as error:
        # The farm knows images by their place in the request, and the caller by their paths.
        raise errors.BadImage(f"{', '.join(map(_label, images))}: {error}") from None
