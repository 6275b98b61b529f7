"""TIFF files."""

import re

from PIL.ExifTags import Base as Tag

from ipcqa_core.vision.formats.directories import Directory
from ipcqa_core.vision.formats.parts import Parts

_LAYOUT_TAGS = {256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 284, 320, 322, 323, 324, 325, 332, 338, 339}
_CODEC_TAGS = {292, 293, 317, 347, *range(512, 522), *range(529, 533)}
_BYTE_TYPES = (1, 7)
_YCBCR = 6


def split(content: bytes) -> Parts:
    directory = Directory(content)
    kept = _LAYOUT_TAGS | _CODEC_TAGS | {Tag.Orientation}
    for tag in (Tag.XMLPacket, Tag.InterColorProfile):
        if tag in directory.entries and directory.entries[tag].type in _BYTE_TYPES:
            kept.add(tag)
    turned = directory.number(Tag.Orientation, 1) != 1 or bool(re.search(rb'tiff:Orientation(="|>)[2-8]', content))
    return Parts(directory.content_with_only(kept), decoder_bytes_per_pixel=_bytes_per_pixel(directory, turned))


def _bytes_per_pixel(directory: Directory, turned: bool) -> float:
    """Beside the picture, Pillow holds one strip or tile, which may be all of it, and a rotated copy."""
    width, height = directory.number(Tag.ImageWidth), directory.number(Tag.ImageLength)
    rows = min(directory.number(Tag.RowsPerStrip) or height, height)
    piece = directory.number(Tag.TileWidth, width) * directory.number(Tag.TileLength, rows)
    samples = directory.number(Tag.SamplesPerPixel, 1)
    stored = samples * directory.number(Tag.BitsPerSample, 1) / 8
    decoded = 4 if samples > 1 else max(stored, 1)
    if directory.number(Tag.PhotometricInterpretation) == _YCBCR:
        stored += 4  # libtiff converts it in a second buffer
    return decoded * (2 if turned else 1) + stored * piece / max(width * height, 1)
