"""Temporary files and folders that a later run can clear, because a lock shows whether their owner still lives."""

import glob
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from filelock import FileLock


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
        if path.exists():  # Windows deletes nothing that is read-only, as git's objects are
            for entry in chain([path], path.rglob("*")):
                with suppress(OSError):
                    if not entry.is_symlink():
                        entry.chmod(stat.S_IRWXU)
            shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def _locked(path: Path, wait: bool) -> Iterator[None]:
    """The system releases the lock however its process ends."""
    lock = path.with_name(f"{path.name}.lock")
    held = FileLock(lock).acquire(blocking=wait)
    try:
        with held:
            yield
    finally:
        lock.unlink(missing_ok=True)


def clear_abandoned(parent: Path, prefix: str, clear: Callable[[Path], None] = remove) -> None:
    found = parent.glob(f"{glob.escape(prefix)}{'[0-9a-f]' * 8}*")
    for name in {path.name.removesuffix(".lock") for path in found}:
        if len(name) == len(prefix) + 8:
            with suppress(OSError), _locked(parent / name, wait=False):  # in use, or another user's
                clear(parent / name)


@contextmanager
def scratch_path(parent: Path, prefix: str, clear: Callable[[Path], None] = remove) -> Iterator[Path]:
    """An unused name. `clear` deals with it at the end, or at the next call if this process is killed."""
    parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned(parent, prefix, clear)
    path = parent / f"{prefix}{secrets.token_hex(4)}"
    with _locked(path, wait=True):
        try:
            yield path
        finally:
            clear(path)
