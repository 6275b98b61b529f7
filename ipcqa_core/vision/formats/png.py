"""PNG files."""

import struct
import zlib
from contextlib import suppress
from typing import Any

from ipcqa_core.vision.formats.parts import ColourCodes, Parts

_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
# The keywords of texts that may hold the rotation, and their names in Pillow's `info`.
_TEXTS = {b"XML:com.adobe.xmp": "xmp", b"Raw profile type exif": "Raw profile type exif", b"exif": "exif"}
_MAX_INFLATED = 16 * 2**20


def split(content: bytes) -> Parts:
    stream = bytearray(content[:8])
    found: dict[str, tuple[bytes, bytes]] = {}
    codes = None
    position = 8
    while position + 8 <= len(content):
        length, name = struct.unpack_from(">I4s", content, position)
        start, position = position, position + length + 12
        if name == b"IEND":
            break
        if name in _PIXEL_CHUNKS:
            stream += memoryview(content)[start:position]
            continue
        body = content[start + 8 : position - 4]
        keyword, _, rest = body.partition(b"\0")
        if name == b"cICP" and len(body) == 4:
            codes = ColourCodes(body[0], body[1], full_range=bool(body[3]))
        elif name == b"eXIf":
            found["exif"] = name, body
        elif name == b"iCCP":
            found["icc_profile"] = name, rest
        elif name in _TEXT_CHUNKS and keyword in _TEXTS:
            found.setdefault(_TEXTS[keyword], (name, rest))
    metadata: dict[str, Any] = {}
    for key, (name, body) in found.items():
        with suppress(zlib.error):
            metadata[key] = _unpacked(name, body)
    return Parts(bytes(stream), metadata, codes)


def _unpacked(name: bytes, body: bytes) -> bytes:
    if name in (b"iCCP", b"zTXt"):
        return zlib.decompressobj().decompress(body[1:], _MAX_INFLATED)
    if name == b"iTXt":
        text = body[2:].split(b"\0", 2)[-1]  # after the language and the translated keyword
        return zlib.decompressobj().decompress(text, _MAX_INFLATED) if body.startswith(b"\1") else text
    return body
