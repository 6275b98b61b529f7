"""Gives memory back to the system, where the C library would hold on to it."""

import ctypes
import mmap
import platform
import sys
from pathlib import Path


def release_freed() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def release_mapped(folder: Path) -> None:
    """The pages of its files that are mapped for reading. They come back if they are read again."""
    if sys.platform == "linux":
        name = bytes(folder.resolve())
        for line in Path("/proc/self/maps").read_bytes().splitlines():
            addresses, permissions = line.split()[:2]
            if name in line and b"w" not in permissions:
                start, end = (int(address, 16) for address in addresses.split(b"-"))
                ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
