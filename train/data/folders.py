"""Pictures in class folders, with or without `train/` and `test/` above them. What is left out or merged is said."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ipcqa_core.errors import DataError
from ipcqa_core.support.terminal import say
from ipcqa_core.support.walking import enters, files_under, some_names, visible

MAX_CLASSES = 1000
# Such as train, training_set, "Test Data", val2017 and seg_test.
SPLIT_NAME = re.compile(
    r"(?P<prefix>.+[ _.-])?"
    r"(?:(?P<train>train(?:ing)?)|(?P<test>test(?:ing)?)|(?P<val>val(?:id(?:ation|ate)?)?|dev|eval(?:uation)?))"
    r"(?:[ _.-]?(?:set|split|data(?:set)?|dir|folder|images?|imgs?|pictures|photos))?[ _.-]?\d*"
)


@dataclass(frozen=True)
class Item:
    source: Path | np.ndarray  # a file, or RGB pixels
    class_id: str


@dataclass(frozen=True)
class Listing:
    class_ids: list[str]
    train: list[Item]
    test: list[Item] | None  # None: the folder does not say which pictures are for testing


def list_folder(root: Path) -> Listing:
    if not root.is_dir():
        raise DataError(f"There is no folder {root}. Name a folder of class folders, or cub, cifar10 or cifar100.")
    top = _class_folders(root)
    splits = _splits(root, top)
    classes, test = _divide(splits) if splits else (top, [])
    class_ids = sorted({folder.name for folder in classes})
    if len(class_ids) > MAX_CLASSES:
        raise DataError(f"{root} has too many classes: the limit is {MAX_CLASSES}.")
    if not class_ids:
        raise DataError(f"{root} has no class folders. It needs one subfolder of pictures per class, at least two.")
    if unknown := sorted({item.class_id for item in test} - set(class_ids)):
        raise DataError(f"{root} has test pictures but no training pictures of: {', '.join(unknown[:20])}.")
    return Listing(class_ids, _items(classes), test or None)


def _splits(root: Path, top: list[Path]) -> dict[str, list[Path]]:
    """The folders of train, test and val. Empty if the top folders are the classes."""
    by_prefix: dict[str, dict[str, list[Path]]] = defaultdict(lambda: {"train": [], "test": [], "val": []})
    for folder in top:
        if name := SPLIT_NAME.fullmatch(folder.name.casefold()):
            by_prefix[name["prefix"]][str(name.lastgroup)].append(folder)
    # "train" and "freight_train" are also classes: a split holds folders, and stands among splits or alone.
    for splits in by_prefix.values():
        train, held_out = splits["train"], splits["test"] + splits["val"]
        strays = [folder for folder in top if folder not in train + held_out]
        if any(map(_subfolders, train)) and (held_out or not strays):
            if strays:
                raise DataError(
                    f"{root} holds both {train[0].name}/ and other folders ({some_names(strays)}). Move them in or out."
                )
            return splits
        if train and held_out and not strays:
            raise DataError(f"{train[0]} has no class folders. It needs one subfolder of pictures per class.")
        for folder in train + held_out:
            if {path.name for path in _subfolders(folder)} & {path.name for path in strays}:
                raise DataError(
                    f"{root} holds classes both in {folder.name}/ and beside it. Put them all in train/ and test/."
                )
    return {}


def _divide(splits: dict[str, list[Path]]) -> tuple[list[Path], list[Item]]:
    """The class folders to train on, and the pictures to test on: the first test or val folder with classes."""
    trained = list(splits["train"])
    classes = [folder for split in trained for folder in _class_folders(_unwrapped(split))]
    tested, test = None, []
    for split in splits["test"] + splits["val"]:
        folders = _class_folders(_unwrapped(split))
        if len(folders) == 1 and folders[0].name not in {folder.name for folder in classes}:  # such as test/unknown/
            say(f"Left out {folders[0]}: it is not one of the classes.")
        elif not tested:
            test = _items(folders)
            tested = split if test else None
        elif folders:
            trained.append(split)
            classes += folders
    testing = f"{tested.name}/ is for testing" if tested else "no other folder has pictures in class folders"
    say(f"Training pictures come from {' and '.join(f'{split.name}/' for split in trained)}; {testing}.")
    return classes, test


def _unwrapped(split: Path) -> Path:
    """Unpacking an archive often gives training_set/training_set/."""
    inner = split / split.name
    return _class_folders(split)[0] if _subfolders(split) == [inner] and _subfolders(inner) else split


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and visible(path.name))


def _class_folders(parent: Path) -> list[Path]:
    loose = []
    for path in sorted(path for path in parent.iterdir() if visible(path.name) and not path.is_dir()):
        if path.exists():
            loose.append(path)
        else:
            say(f"Skipped {path}: it is a link to nothing.")
    if loose:
        say(f"Left out the files in {parent} that are in no class folder: {some_names(loose)}.")
    return [folder for folder in _subfolders(parent) if enters(folder, set())]


def _items(folders: list[Path]) -> list[Item]:
    return [Item(path, folder.name) for folder in folders for path in files_under(folder)]
