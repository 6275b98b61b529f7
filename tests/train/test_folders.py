import os

import pytest

from ipcqa_core.errors import DataError
from ipcqa_train.data.folders import list_folder


@pytest.fixture
def root(tmp_path):
    return tmp_path / "photos"


def fill(root, *folders):
    for folder in folders:
        (root / folder).mkdir(parents=True, exist_ok=True)
        (root / folder / "1.png").touch()


def labelled(*splits):
    return [f"{split}/{name}" for split in splits for name in ("cat", "dog")]


def places(root, items):
    return [item.source.parent.relative_to(root).as_posix() for item in items or []]


def test_linked_folders_are_followed_once_and_never_upwards(root, tmp_path, capsys):
    fill(tmp_path, "photos/cat", "elsewhere/kittens", "elsewhere/dogs")
    links = {
        "photos/dog": "elsewhere/dogs",
        "photos/cat/more": "elsewhere/kittens",
        "photos/cat/same": "elsewhere/kittens",
        "photos/cat/up": "photos",
        "photos/all": "photos",
        "photos/bird": "unplugged",
        "elsewhere/kittens/back": "photos/cat",
        "elsewhere/dogs/home": "photos",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    listing, messages = list_folder(root), capsys.readouterr().err
    assert listing.class_ids == ["cat", "dog"] and places(root, listing.train) == ["cat", "cat/more", "dog"]
    for skipped in ("cat/same", "cat/up", "all", "bird", "cat/more/back", "dog/home"):
        assert f"Skipped {root / skipped}:" in messages


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train", "Test"),
        ("training_set", "test_set"),
        ("Training Data", "Validation Data"),
        ("TrainSet", "TestSet"),
        ("train2017", "val2017"),
        ("seg_train", "seg_test"),
        ("training_set/training_set", "test_set/test_set"),
    ],
)
def test_splits_go_by_many_names(root, train, test):
    fill(root, *labelled(train, test))
    listing = list_folder(root)
    assert (places(root, listing.train), places(root, listing.test)) == (labelled(train), labelled(test))


@pytest.mark.parametrize("unlabelled", ["test", "test/unknown", "test/test"])
def test_val_is_tested_on_beside_an_unlabelled_test(root, capsys, unlabelled):
    fill(root, *labelled("train", "val"), unlabelled)
    listing, messages = list_folder(root), capsys.readouterr().err
    assert (places(root, listing.train), places(root, listing.test)) == (labelled("train"), labelled("val"))
    assert "Left out" in messages and str(root / unlabelled) in messages and "val/ is for testing" in messages


def test_val_joins_training_aloud_beside_a_labelled_test(root, capsys):
    fill(root, *labelled("train", "val", "test"))
    listing = list_folder(root)
    assert (places(root, listing.train), places(root, listing.test)) == (labelled("train", "val"), labelled("test"))
    assert "from train/ and val/; test/ is for testing" in capsys.readouterr().err


@pytest.mark.parametrize("names", [["bus", "train"], ["freight_train", "steam_train"], ["blood_test", "train"]])
def test_a_class_called_train_is_not_a_split(root, names):
    fill(root, *(f"{name}/more" for name in names))
    listing = list_folder(root)
    assert (listing.class_ids, len(listing.train), listing.test) == (names, 2, None)


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        (["train", "test1"], "train has no class folders"),
        ([*labelled("train", "test"), "bird"], r"other folders \(bird\)"),
        (["cat", "dog", *labelled("test")], "both in test/ and beside it"),
        ([*labelled("train", "test"), "test/bird"], "no training pictures of: bird"),
    ],
)
def test_an_unclear_layout_names_the_cause(root, folders, cause):
    fill(root, *folders)
    with pytest.raises(DataError, match=cause):
        list_folder(root)


def test_loose_files_and_closed_folders_are_named(root, capsys, monkeypatch):
    def scandir(path, scandir=os.scandir):  # a folder's mode does not stop root
        if str(path).endswith("private"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    fill(root, ".", "cat/private", "dog")
    monkeypatch.setattr(os, "scandir", scandir)
    assert places(root, list_folder(root).train) == ["dog"]
    messages = capsys.readouterr().err
    assert "in no class folder: 1.png" in messages and "private: Permission denied" in messages
