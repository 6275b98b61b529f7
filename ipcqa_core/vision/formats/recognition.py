"""Which format a file has, by its first bytes."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ipcqa_core.errors import PictureError
from ipcqa_core.vision.formats import heif, jpeg, png, raw, tiff, webp
from ipcqa_core.vision.formats.parts import Parts


class Format(NamedTuple):
    name: str
    signature: bytes
    decoders: tuple[str, ...]
    split: Callable[[bytes], Parts]


FORMATS = (
    Format("JPEG", rb"\xff\xd8\xff", ("JPEG",), jpeg.split),
    Format("PNG", rb"\x89PNG\r\n\x1a\n", ("PNG",), png.split),
    Format("WebP", rb"RIFF....WEBP", ("WEBP",), webp.split),
    Format("AVIF", rb"....ftyp(avi[fs]|m[is]f1(....){1,4}avi[fs])", ("AVIF",), heif.split),
    Format("HEIC", rb"....ftyp(he[iv][cxms]|m[is]f[12]|vvi[cs]|avc[is]|j2ki|jpeg)", ("AVIF", "HEIF"), heif.split),
    Format("GIF", rb"GIF8[79]a", ("GIF",), Parts),
    Format("TIFF", rb"(II|MM)([*+]\x00|\x00[*+])", ("TIFF",), tiff.split),
    Format("BMP", rb"BM.{13}\x00\x00\x00", ("BMP",), Parts),
)


def recognise(content: bytes) -> Format:
    if raw.is_raw(content):
        raise PictureError(
            "This is a camera's RAW file, which must be developed first. Export it as JPEG from your photo program."
        )
    for candidate in FORMATS:
        if re.match(candidate.signature, content, re.DOTALL):
            return candidate
    *others, last = (known.name for known in FORMATS)
    raise PictureError(
        f"The file is not a picture in a known format ({', '.join(others)} or {last}), "
        "or its start is damaged or cut off."
    )
