"""The turn that a picture's metadata asks for."""

import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from PIL import ExifTags
from PIL.Image import Transpose

from ipcqa_core.vision.formats.directories import Directory

_TURNS = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}


def upright_turn(metadata: Mapping[Any, Any]) -> Transpose | None:
    return _TURNS.get(_from_exif(metadata) or _from_xmp(metadata))


def _from_exif(metadata: Mapping[Any, Any]) -> int:
    as_hex = _bytes(metadata.get("Raw profile type exif")).split(b"\n", 3)[-1]  # as ImageMagick writes it
    with suppress(struct.error, ValueError):
        exif = _bytes(metadata.get("exif")) or bytes.fromhex(as_hex.decode())
        return Directory(re.sub(rb"\A(Exif\x00\x00)+", b"", exif)).number(ExifTags.Base.Orientation)
    return 0


def _from_xmp(metadata: Mapping[Any, Any]) -> int:
    xmp = _bytes(metadata.get("xmp") or metadata.get("XML:com.adobe.xmp"))
    found = re.search(rb'tiff:Orientation(?:="|>)([0-9])', xmp)
    return int(found[1]) if found else 0


def _bytes(value: object) -> bytes:
    if isinstance(value, str):
        return value.encode(errors="replace")
    return value if isinstance(value, bytes) else b""
