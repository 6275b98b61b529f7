"""Writing files and folders so that an interruption leaves the old ones whole."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from ipcqa_core.errors import UsageError


def _beside(path: Path, purpose: str) -> Path:
    """On the same file system, so that a rename is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{purpose}-{secrets.token_hex(4)}")


def write_atomically(path: Path, content: bytes) -> None:
    path = path.resolve()
    fresh = _beside(path, "new")
    try:
        fresh.write_bytes(content)
        fresh.replace(path)
    finally:
        fresh.unlink(missing_ok=True)


@contextmanager
def replacing_folder(folder: Path, dropping: Collection[Path] = ()) -> Iterator[Path]:
    """Yields an empty folder that takes `folder`'s place, with whatever else was there except `dropping`."""
    dropped = {path.relative_to(folder) for path in dropping if path.is_relative_to(folder)}
    folder = folder.resolve()
    fresh, old = _beside(folder, "new"), _beside(folder, "old")
    fresh.mkdir()
    try:
        yield fresh
        if folder.exists():
            for kept in folder.rglob("*"):
                name = kept.relative_to(folder)
                if name not in dropped and not os.path.lexists(fresh / name) and (kept.is_symlink() or kept.is_file()):
                    (fresh / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(kept, fresh / name, follow_symlinks=False)
            folder.rename(old)
        fresh.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(fresh, ignore_errors=True)
    shutil.rmtree(old, ignore_errors=True)


def check_replaceable(folder: Path, marker: str, content: str, force: bool) -> None:
    """A folder that holds our own `content` has the file `marker`."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        if not (folder / marker).is_file():
            raise UsageError(f"{folder} is a file, or holds other files. Name a new or empty folder.")
        if not force:
            raise UsageError(f"{folder} already holds {content}. Pass --force to replace it.")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise UsageError(f"{folder} is replaced as a whole, so it cannot be the current folder.")
