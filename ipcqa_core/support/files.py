"""Writing files and folders so that an interruption leaves the old ones whole."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial, reduce
from operator import or_
from pathlib import Path

from ipcqa_core.errors import UsageError
from ipcqa_core.support.scratch import clear_abandoned, scratch_path
from ipcqa_core.support.terminal import say


def _draft_of(path: Path) -> AbstractContextManager[Path]:
    """On the same file system, so that a rename is atomic."""
    return scratch_path(path.parent, f".{path.name}.new-")


def _put_back(folder: Path, old: Path) -> None:
    """`old` was moved aside by a run that did not finish. It may be the only copy, so it is never deleted."""
    if not old.exists():
        return
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()
    place = old.rename(old.with_name(old.name[1:]) if folder.exists() else folder)
    say(f"An interrupted run had moved {folder.name} aside. That copy is now {place}.")


def _keep_access(old: Path, fresh: Path) -> None:
    """Its mode, access list and group. Where the group cannot be kept, another one must not gain its rights."""
    shutil.copystat(old, fresh)
    with suppress(OSError):
        os.utime(fresh)
    if (group := old.stat().st_gid) != fresh.stat().st_gid:
        try:
            shutil.chown(fresh, group=group)
        except OSError:
            fresh.chmod(old.stat().st_mode & 0o707)


def _keep_all_access(folder: Path, fresh: Path, written: Collection[Path]) -> None:
    """A file with a new name is open to nobody who could read none of the old ones."""
    modes = [path.stat().st_mode for path in folder.iterdir() if path.is_file()]
    allowed = reduce(or_, modes, 0o700) if modes else 0o777
    for path in {*written, *(path for path in fresh.rglob("*") if path.is_dir() and not path.is_symlink()), fresh}:
        if (old := folder / path.relative_to(fresh)).exists() and old.is_dir() == path.is_dir():
            _keep_access(old, path)
        elif path.is_file():
            path.chmod(path.stat().st_mode & allowed)


def write_atomically(path: Path, content: bytes) -> None:
    path = path.resolve()
    with _draft_of(path) as fresh:
        fresh.touch(0o600 if path.exists() else 0o666)
        fresh.write_bytes(content)
        if path.exists():
            _keep_access(path, fresh)
        fresh.replace(path)


@contextmanager
def replacing_folder(folder: Path, dropping: Collection[Path] = ()) -> Iterator[Path]:
    """Yields an empty folder that takes `folder`'s place, with whatever else was there except `dropping`."""
    dropped = {path.relative_to(folder) for path in dropping if path.is_relative_to(folder)}
    folder = folder.resolve()
    aside = scratch_path(folder.parent, f".{folder.name}.old-", partial(_put_back, folder))
    with _draft_of(folder) as fresh, aside as old:
        fresh.mkdir(0o700 if folder.exists() else 0o777)
        yield fresh
        if folder.exists():
            written = list(fresh.rglob("*"))
            for kept in folder.rglob("*"):
                name = kept.relative_to(folder)
                if name not in dropped and not os.path.lexists(fresh / name) and (kept.is_symlink() or kept.is_file()):
                    (fresh / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(kept, fresh / name, follow_symlinks=False)
                elif kept.is_dir() and not any(kept.iterdir()):  # git needs its empty folders
                    (fresh / name).mkdir(parents=True, exist_ok=True)
            _keep_all_access(folder, fresh, written)
            folder.rename(old)
        fresh.rename(folder)
        if old.exists():
            old.rename(fresh)  # deleted as a draft, so that half of it is never put back


def check_replaceable(folder: Path, marker: str, content: str, force: bool) -> None:
    """A folder that holds our own `content` has the file `marker`. First mends what a killed run left."""
    real = folder.resolve()
    clear_abandoned(real.parent, f".{real.name}.old-", partial(_put_back, real))
    clear_abandoned(real.parent, f".{real.name}.new-")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        if not (folder / marker).is_file():
            raise UsageError(f"{folder} is a file, or holds other files. Name a new or empty folder.")
        if not force:
            raise UsageError(f"{folder} already holds {content}. Pass --force to replace it.")
    if Path.cwd().is_relative_to(real):
        raise UsageError(f"{folder} is replaced as a whole, so it cannot be the current folder.")
