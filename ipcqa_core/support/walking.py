"""Going through a folder as people keep one, with its litter and its links."""

import os
from collections.abc import Iterator
from pathlib import Path

from ipcqa_core.support.terminal import say

# What operating systems and network drives leave in folders, besides names that start with a dot.
LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "system volume information", "lost+found"}
DELETED = {"$recycle.bin", "#recycle", "@recycle", "network trash folder", "#snapshot", "@recently-snapshot"}


def visible(name: str) -> bool:
    return not name.startswith(".") and name.casefold() not in LITTER | DELETED


def files_under(folder: Path) -> Iterator[Path]:
    """By name, a folder's own files before those of its subfolders. What is skipped is said, unless it is hidden."""

    def unreadable(error: OSError) -> None:
        say(f"Skipped {error.filename}: {error.strerror}.")

    entered: set[Path] = set()
    for parent, children, files in os.walk(folder, onerror=unreadable, followlinks=True):
        children[:] = [name for name in sorted(filter(visible, children)) if enters(Path(parent, name), entered)]
        yield from (Path(parent, name) for name in sorted(filter(visible, files)))


def enters(folder: Path, entered: set[Path]) -> bool:
    """A link to a folder above would go round in circles, and bring in the folders beside this one."""
    target, holders = folder.resolve(), Path(os.path.abspath(folder)).parents
    if folder.is_symlink() and any(holder.resolve().is_relative_to(target) for holder in holders):
        say(f"Skipped {folder}: it is a link to a folder that holds it.")
    elif target in entered:
        say(f"Skipped {folder}: its pictures are listed already, through a link.")
    else:
        entered.add(target)
        return True
    return False


def some_names(paths: list[Path]) -> str:
    return ", ".join(path.name for path in paths[:5]) + (f" and {len(paths) - 5} more" if len(paths) > 5 else "")
