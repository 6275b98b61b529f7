"""WebP files."""

import struct

from ipcqa_core.vision.formats.parts import Parts

_PIXEL_CHUNKS = (b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF")
_METADATA_CHUNKS = {b"EXIF": "exif", b"XMP ": "xmp", b"ICCP": "icc_profile"}
_BYTES_PER_PIXEL = 16  # libwebp's two canvases, and Pillow's two copies


def split(content: bytes) -> Parts:
    body = bytearray(b"WEBP")
    metadata = {}
    end = min(len(content), 8 + int.from_bytes(content[4:8], "little"))
    position = 12
    while position + 8 <= end:
        name, length = struct.unpack_from("<4sI", content, position)
        start, position = position, position + 8 + length + length % 2
        if name in _PIXEL_CHUNKS:
            body += memoryview(content)[start:position]
        elif name in _METADATA_CHUNKS:
            metadata[_METADATA_CHUNKS[name]] = content[start + 8 : start + 8 + length]
    return Parts(b"RIFF" + struct.pack("<I", len(body)) + body, metadata, decoder_bytes_per_pixel=_BYTES_PER_PIXEL)
