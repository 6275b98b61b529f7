"""The tag directories of TIFF, EXIF and most RAW files. Pillow's reader stops at the first bad entry."""

import struct
from typing import NamedTuple

_INTEGER_TYPES = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i", 13: "I", 16: "Q", 18: "Q"}
_MAX_ENTRIES = 4096  # as in libtiff
_MAX_VALUES = 16


class Entry(NamedTuple):
    type: int
    length: int
    value: bytes  # or its position, if it does not fit


class Directory:
    """One directory, by default the first. Raises struct.error if it lies outside the content."""

    def __init__(self, content: bytes, position: int | None = None) -> None:
        self._content = content
        self._order = "<" if content.startswith(b"II") else ">"
        big = b"+" in content[2:4]
        self._count = struct.Struct(self._order + ("Q" if big else "H"))
        self._entry = struct.Struct(self._order + ("HHQ8s" if big else "HHI4s"))
        self._pointer = struct.Struct(self._order + ("Q" if big else "I"))
        self._start = self._pointer.unpack_from(content, self._pointer.size)[0] if position is None else position
        (count,) = self._count.unpack(self._read(self._start, self._count.size))
        table = self._read(self._start + self._count.size, min(count, _MAX_ENTRIES) * self._entry.size)
        whole = table[: len(table) - len(table) % self._entry.size]
        self.entries = {tag: Entry(*rest) for tag, *rest in self._entry.iter_unpack(whole)}

    def numbers(self, tag: int) -> tuple[int, ...]:
        """A tag's first few values, or none if it is absent or does not hold whole numbers."""
        entry = self.entries.get(tag)
        if entry is None or entry.type not in _INTEGER_TYPES:
            return ()
        code = _INTEGER_TYPES[entry.type]
        layout = struct.Struct(f"{self._order}{min(entry.length, _MAX_VALUES)}{code}")
        fits = layout.size <= len(entry.value)
        values = entry.value if fits else self._read(self._pointer.unpack(entry.value)[0], layout.size)
        return layout.unpack_from(values) if len(values) >= layout.size else ()

    def number(self, tag: int, default: int = 0) -> int:
        return next(iter(self.numbers(tag)), default)

    def content_with_only(self, tags: set[int]) -> bytes:
        """The content, with this directory cut down to `tags` and made the last."""
        kept = [self._entry.pack(tag, *entry) for tag, entry in self.entries.items() if tag in tags]
        table = b"".join([self._count.pack(len(kept)), *kept, self._pointer.pack(0)])
        view = memoryview(self._content)
        return b"".join([view[: self._start], table, view[self._start + len(table) :]])

    def _read(self, position: int, size: int) -> bytes:
        return self._content[position : position + size]
