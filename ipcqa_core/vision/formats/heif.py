"""AVIF and HEIC files, which share a container. Its rotation and colour profile are left to the decoders."""

import struct
from collections.abc import Iterator

from ipcqa_core.vision.formats.parts import ColourCodes, Parts

Box = tuple[bytes, memoryview]

_ALPHA_NAMES = (b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1")


def split(content: bytes) -> Parts:
    stream = bytearray(content)
    meta = dict(_boxes(dict(_boxes(memoryview(stream))).get(b"meta", memoryview(b""))[4:]))
    if b"iprp" not in meta:  # a sequence may come without a still picture
        return Parts(content, decoder_bytes_per_pixel=_bytes_per_pixel([], transparent=True))
    _hide_exif(meta[b"iinf"])
    shown = _properties(meta, _shown_items(meta))
    codes = (
        ColourCodes(*struct.unpack_from(">HH", body, 4))
        for name, body in shown
        if name == b"colr" and body[:4] == b"nclx" and len(body) >= 8
    )
    transparent = any(name in meta[b"iprp"].tobytes() for name in _ALPHA_NAMES)
    return Parts(bytes(stream), {}, next(codes, None), _bytes_per_pixel(shown, transparent))


def _boxes(content: memoryview) -> Iterator[Box]:
    position = 0
    while position + 8 <= len(content):
        size, name = struct.unpack_from(">I4s", content, position)
        start = position + 8
        if size == 1:
            size, start = int.from_bytes(content[start : start + 8]), start + 8
        position = max(position + size, start) if size else len(content)
        yield name, content[start:position]


def _hide_exif(items: memoryview) -> None:
    """Decoders skip an item of an unknown type. Here the rotation in EXIF does not count."""
    for _, item in _boxes(items[8 if items[0] else 6 :]):
        start = 10 if item[0] == 3 else 8
        if item[start : start + 4] == b"Exif":
            item[start : start + 4] = b"skip"


def _shown_items(meta: dict[bytes, memoryview]) -> list[int]:
    """The primary item and, if that is made of tiles, the first. Others, such as a gain map, have other colours."""
    shown = [int.from_bytes(meta[b"pitm"][4:])]
    if references := meta.get(b"iref"):
        for name, body in _boxes(references[4:]):
            if name == b"dimg":
                source, _, tile = struct.unpack_from(">IHI" if references[0] else ">HHH", body)
                if source == shown[0]:
                    shown.append(tile)
    return shown


def _properties(meta: dict[bytes, memoryview], items: list[int]) -> list[Box]:
    boxes = dict(_boxes(meta[b"iprp"]))
    properties, links = dict(enumerate(_boxes(boxes[b"ipco"]), 1)), boxes[b"ipma"]
    header = struct.Struct(">IB" if links[0] else ">HB")
    code, mask = ("H", 0x7FFF) if links[3] & 1 else ("B", 0x7F)
    linked = {}
    position = 8
    while position + header.size <= len(links):
        item, count = header.unpack_from(links, position)
        indices = struct.Struct(f">{count}{code}")
        if item in items:
            linked[item] = [index & mask for index in indices.unpack_from(links, position + header.size)]
        position += header.size + indices.size
    return [properties[index] for item in items for index in linked.get(item, []) if index in properties]


def _bytes_per_pixel(shown: list[Box], transparent: bool) -> int:
    """Measured with both decoders, and rounded up."""
    coding = dict(shown)
    if hevc := coding.get(b"hvcC"):
        deep = bool(hevc[17] & 7)
        if hevc[16] & 3 <= 1 and not deep and not transparent:  # 4:2:0, as phones write it
            return 8
    else:
        deep = b"av1C" not in coding or bool(coding[b"av1C"][2] & 0x40)
    return 11 + 5 * deep + 5 * transparent
