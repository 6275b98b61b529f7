"""Telling a camera's RAW file, which a TIFF decoder would read as its thumbnail."""

import re
import struct

from PIL.ExifTags import Base as Tag

from ipcqa_core.vision.formats.directories import Directory

_SIGNATURES = (
    rb"II\*\x00....CR\x02",  # Canon CR2
    rb"....ftypcrx ",  # Canon CR3
    rb"II\x1a\x00\x00\x00HEAPCCDR",  # Canon CRW
    rb"FUJIFILMCCD-RAW",
    rb"IIR[OS]\x08\x00|MMOR\x00\x00",  # Olympus
    rb"IIU\x00",  # Panasonic and Leica
    rb"II\*\x00....IIII.waR",  # Phase One
    rb"FOVb",  # Sigma
    rb"\x00MRM",  # Minolta
)
_SENSOR_DATA = (32803, 34892)  # photometric interpretations: a colour filter array, and linear raw
_MAKERS_COMPRESSIONS = (32767, 32769, 32770, 32772, 34713, 65000, 65535)


def is_raw(content: bytes) -> bool:
    if re.match(b"|".join(_SIGNATURES), content, re.DOTALL):
        return True
    if not content.startswith((b"II", b"MM")):
        return False
    try:
        first = Directory(content)
        return _holds_sensor_data(first) or any(
            _holds_sensor_data(Directory(content, position)) for position in first.numbers(Tag.SubIFDs) if position > 0
        )
    except struct.error:
        return False


def _holds_sensor_data(directory: Directory) -> bool:
    is_preview = directory.number(Tag.NewSubfileType) & 1
    return (
        Tag.DNGVersion in directory.entries
        or directory.number(Tag.PhotometricInterpretation) in _SENSOR_DATA
        or directory.number(Tag.Compression) in _MAKERS_COMPRESSIONS
        or bool(is_preview and Tag.SubIFDs in directory.entries)
    )
