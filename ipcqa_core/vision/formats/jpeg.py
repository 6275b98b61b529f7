"""JPEG files, also those without an end marker."""

import re
from itertools import product

from ipcqa_core.vision.formats.parts import Parts

_MARKER = re.compile(rb"\xff[\x02-\xcf\xd9-\xfe]")  # not stuffing, filling, a restart or the start
_END, _SCAN, _COMMENT = 0xD9, 0xDA, 0xFE
_APPLICATIONS = range(0xE0, 0xF0)
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE_FRAMES = (0xC2, 0xC6, 0xCA, 0xCE)
_END_MARKER = b"\xff\xd9"
# libjpeg reads 64 bits ahead. These are all ones, which is no code, so they cannot stand in for missing pixels.
_READ_AHEAD = b"\xff\x00" * 8
_EXIF, _XMP, _PROFILE = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"


def split(content: bytes) -> Parts:
    view = memoryview(content)
    stream = bytearray(content[:2])
    notes: list[bytes] = []
    missing: set[tuple[int, int]] = set()  # the components' coefficients that no scan has finished
    progressive, components, scans = False, 0, 0
    found = _MARKER.search(content, 2)
    while found and (marker := found[0][1]) != _END and (missing or not scans):
        start = found.start()
        end = start + 2 + max(int.from_bytes(content[start + 2 : start + 4]), 2)
        body = content[start + 4 : end]
        found = _MARKER.search(content, end)
        if marker in _FRAMES:
            progressive, components = marker in _PROGRESSIVE_FRAMES, body[5]
            missing = set(product(body[6::3][:components], range(64)))
        elif marker == _SCAN:
            scans += 1
            missing -= _finished_by(body, progressive)
            end = found.start() if found else len(content)
        elif marker == _COMMENT or (marker in _APPLICATIONS and not _names_the_colour_space(body)):
            notes.append(body)
            continue
        stream += view[start:end]

    padded = None
    if found and found[0] == _END_MARKER:
        stream += _END_MARKER
    elif scans == 1 and not progressive:
        stream += _READ_AHEAD  # given an end marker, libjpeg would fill missing rows with grey
    elif scans and not missing:
        # Several scans are only decoded at an end marker. Padding before it is skipped if the last one is whole.
        padded = b"".join([stream, bytes(4096), _END_MARKER])
        stream += _END_MARKER
    coefficients = 2 * components if scans > 1 or progressive else 0
    # A large JPEG is decoded at a fraction of its size, so its pixels count for little.
    return Parts(bytes(stream), _metadata(notes), decoder_bytes_per_pixel=coefficients + 0.5, padded_stream=padded)


def _finished_by(scan: bytes, progressive: bool) -> set[tuple[int, int]]:
    first, last, precision = scan[-3:] if progressive else (0, 63, 0)
    return set() if precision & 0x0F else set(product(scan[1:-3:2], range(first, last + 1)))


def _names_the_colour_space(body: bytes) -> bool:
    return body.startswith((b"JFIF\0", b"Adobe")) and len(body) >= 12


def _metadata(notes: list[bytes]) -> dict[str, bytes]:
    def pieces(prefix: bytes) -> list[bytes]:
        return [note.removeprefix(prefix) for note in notes if note.startswith(prefix)]

    return {
        "exif": b"".join(pieces(_EXIF)),
        "xmp": b"".join(pieces(_XMP)),
        "icc_profile": b"".join(piece[2:] for piece in sorted(pieces(_PROFILE))),  # each starts with "n of m"
    }
