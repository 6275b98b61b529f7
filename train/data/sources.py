"""From what the user named (a data set, a folder or embedding files) to a training and a test split."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ipcqa_core.errors import DataError
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.card import Card
from ipcqa_core.models.folder import HELD_OUT_FILE
from ipcqa_core.models.model import Model
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.backbone import Backbone, shared_backbone
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.locator import Locator
from ipcqa_train.data.data_sets import download, official_listing, pictures_of
from ipcqa_train.data.encoding import Readable, encode, first_picture_of, picture_of, readable
from ipcqa_train.data.folders import Item, Listing, list_folder
from ipcqa_train.data.splits import Split, read_split

TEST_SHARE = 0.2
MIN_TRAINING_PICTURES = 4  # of each class: one for each fold
MIN_PICTURES = MIN_TRAINING_PICTURES + 1


def list_pictures(data_set: str, folder: Path | None) -> Listing:
    folder = folder or download(data_set)
    return official_listing(data_set, folder) or list_folder(folder)


def embedding_file(folder: Path, name: str, side: str, backbone: Backbone) -> Split:
    split = read_split(folder / f"{name}_{side}.npz", backbone.identity, backbone.width)
    return replace(split, features=Features(split.embeddings))  # regions belong to the model that found them


def without_patches(methods: Sequence[Method]) -> list[Method]:
    """Those that embedding files are enough for."""
    kept, left_out = (
        [m for m in methods if not m.answerer.looks],
        ", ".join(m.name for m in methods if m.answerer.looks),
    )
    reason = "they look at the pictures' patches, and embedding files hold only CLIP. Pass the pictures too (--data)"
    if not kept:
        raise DataError(f"These methods cannot be used: {left_out}; {reason}.")
    if left_out:
        say(f"Left out {left_out}: {reason}.")
    return kept


def by_file(split: Split | None) -> dict[str, Tensor]:
    return dict(zip(split.files, split.embeddings, strict=False)) if split else {}


def spread_sample(items: Sequence[Item], per_class: int | None) -> list[Item]:
    """Evenly spaced, since neighbours in a list are often alike."""
    groups = defaultdict(list)
    for item in items:
        groups[item.class_id].append(item)
    counts = {name: min(per_class or len(group), len(group)) for name, group in groups.items()}
    return [group[n * len(group) // counts[name]] for name, group in groups.items() for n in range(counts[name])]


def check_enough(class_ids: Sequence[str], pictures: Sequence[str], least: int) -> None:
    """`pictures` holds each picture's class."""
    if len(class_ids) < 2:
        raise DataError(f"Training needs at least two classes, but there is only {', '.join(class_ids)}.")
    counts = Counter(pictures)
    if few := [f"{name} has {counts[name]}" for name in class_ids if counts[name] < least]:
        raise DataError(
            f"Too few pictures: each class needs at least {least} different, readable ones to train on, "
            f"and 10 or more work better. {', '.join(few[:20])}."
        )


def check_listing(listing: Listing, usable: Sequence[Readable] | None = None) -> None:
    items = listing.train if usable is None else [picture.item for picture in usable]
    least = MIN_PICTURES if listing.test is None else MIN_TRAINING_PICTURES
    check_enough(listing.class_ids, [item.class_id for item in items], least)


def divide(listing: Listing, backbone: Backbone, seed: int, official: bool) -> tuple[list[Readable], list[Readable]]:
    """Into training and test pictures. An `official` split is kept as published, duplicates and all."""
    train, test = readable(listing.train, backbone), readable(listing.test or [], backbone)
    if not official or listing.test is None:
        train = distinct(train)
        test = _unseen(distinct(test), frozenset(picture.digest for picture in train))
    check_listing(listing, train)
    return _stratified(train, seed) if listing.test is None else (train, test)


def split_for_evaluation(model: Model, model_folder: Path, data: Path | None, embeddings: Path | None) -> Split:
    card, backbone, given = model.card, shared_backbone(model.card.backbone), None
    if embeddings is not None:
        given = embedding_file(embeddings, _file_name(card, embeddings), "test", backbone).relabelled(card.class_ids)
        if data is None:
            return given
    held_out = model_folder / HELD_OUT_FILE
    stored = read_split(held_out, card.backbone, backbone.width) if held_out.exists() else None
    if data is None and stored is not None:
        return stored
    if data is None and not card.data_set:
        raise DataError(f"{model_folder} holds no test pictures. Pass a folder of class folders with --data.")
    listing = list_pictures(pictures_of(card.data_set), data)
    Split(listing.class_ids, Features(torch.empty(0)), torch.empty(0, dtype=torch.long)).relabelled(
        card.class_ids
    )  # early
    pictures = readable(
        listing.test or listing.train, backbone, first_picture_of if card.format_version == 1 else picture_of
    )
    pictures = _unseen(pictures, stored.trained_on if stored else frozenset())
    return encoded(card.class_ids, [picture.item for picture in pictures], backbone, model.weights.locator, given)


def _file_name(card: Card, folder: Path) -> str:
    """Format 1 did not record the pictures' folder, so there the only file for these classes counts."""
    if name := pictures_of(card.data_set) or card.source:
        return name
    backbone, names = shared_backbone(card.backbone), []
    for path in sorted(folder.glob("*_test.npz")):
        with suppress(DataError):
            read_split(path, card.backbone, backbone.width).relabelled(card.class_ids)
            names.append(path.name.removesuffix("_test.npz"))
    if len(names) != 1 and card.title not in names:
        raise DataError(f"{folder} must hold one NAME_test.npz with this model's classes, and holds {len(names)}.")
    return card.title if card.title in names else names[0]


def distinct(pictures: list[Readable]) -> list[Readable]:
    """Identical pictures count once, so they cannot fall on both sides of a split."""
    copies = defaultdict(list)
    for picture in pictures:
        copies[picture.digest].append(picture)
    kept = []
    for group in copies.values():
        if len({picture.item.class_id for picture in group}) == 1:
            kept.append(group[0])
        else:
            say(f"Skipped one picture that is in several classes: {', '.join(str(p.item.source) for p in group)}")
    if len(copies) < len(pictures):
        say(f"{len(pictures) - len(copies)} pictures are identical to others, and count once.")
    return kept


def _unseen(pictures: list[Readable], trained_on: frozenset[bytes]) -> list[Readable]:
    unseen = [picture for picture in pictures if picture.digest not in trained_on]
    if len(unseen) < len(pictures):
        say(f"Left {len(pictures) - len(unseen)} pictures out of the test, because they are training pictures.")
    return unseen


def _stratified(pictures: list[Readable], seed: int) -> tuple[list[Readable], list[Readable]]:
    by_class = defaultdict(list)
    for picture in sorted(pictures, key=lambda picture: picture.digest):  # so that file names do not matter
        by_class[picture.item.class_id].append(picture)
    random = np.random.default_rng(seed)
    train, test = [], []
    for name in sorted(by_class):
        shuffled = [by_class[name][index] for index in random.permutation(len(by_class[name]))]
        tested = max(round(TEST_SHARE * len(shuffled)), 1)
        test += shuffled[:tested]
        train += shuffled[tested:]
    return train, test


def encoded(
    class_ids: list[str], items: Sequence[Item], backbone: Backbone, locator: Locator | None, known: Split | None
) -> Split:
    if not items:
        raise DataError("No test picture is left: each is unreadable, or is also a training picture.")
    places = {name: index for index, name in enumerate(class_ids)}
    return Split(
        class_ids,
        encode(items, backbone, locator, by_file(known)),
        torch.tensor([places[item.class_id] for item in items]),
    )
