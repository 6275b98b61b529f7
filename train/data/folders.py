"""Pictures in class folders, with or without `train/` and `test/` above them."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ipcqa_core.errors import DataError

MAX_CLASSES = 1000
TRAIN_NAMES, TEST_NAMES = ("train", "training"), ("test", "testing", "val", "valid", "validation")
# What operating systems leave in folders, besides names that start with a dot.
HIDDEN = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}


@dataclass(frozen=True)
class Item:
    source: Path | np.ndarray  # a file, or RGB pixels
    class_id: str


@dataclass(frozen=True)
class Listing:
    class_ids: list[str]
    train: list[Item]
    test: list[Item] | None  # None: the folder does not say which pictures are for testing


def _visible(name: str) -> bool:
    return not name.startswith(".") and name.casefold() not in HIDDEN


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and _visible(path.name))


def _items(folders: list[Path]) -> list[Item]:
    items = []
    for folder in folders:
        for parent, children, files in os.walk(folder):
            children[:] = sorted(filter(_visible, children))
            items += [Item(Path(parent, name), folder.name) for name in sorted(filter(_visible, files))]
    return items


def list_folder(root: Path) -> Listing:
    if not root.is_dir():
        raise DataError(f"There is no folder {root}. Name a folder of class folders, or cub, cifar10 or cifar100.")
    classes, test = _subfolders(root), None
    top = {path.name.casefold(): path for path in classes}
    splits = {name: _subfolders(path) for name, path in top.items() if name in TRAIN_NAMES + TEST_NAMES}
    # "train" is also a class of CIFAR-100: it is a split only if it holds folders and stands among splits.
    if any(splits.get(name) for name in TRAIN_NAMES) and (len(splits) > 1 or len(top) == 1):
        if strays := [path.name for name, path in top.items() if name not in splits]:
            raise DataError(f"{root} holds both train/ and other folders ({', '.join(strays[:5])}). Move them into it.")
        tested = next((name for name in TEST_NAMES if name in splits), None)
        classes = [folder for name in splits if name != tested for folder in splits[name]]
        test = _items(splits[tested]) if tested else None
    class_ids = sorted({folder.name for folder in classes})
    if len(class_ids) > MAX_CLASSES:
        raise DataError(f"{root} has too many classes: the limit is {MAX_CLASSES}.")
    if not class_ids:
        raise DataError(f"{root} has no class folders. It needs one subfolder of pictures per class, at least two.")
    if unknown := sorted({item.class_id for item in test or []} - set(class_ids)):
        raise DataError(f"{root} has test pictures but no training pictures of: {', '.join(unknown[:20])}.")
    return Listing(class_ids, _items(classes), test or None)
