"""From what the user named (a data set, a folder or embedding files) to a training and a test split."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ipcqa_core.errors import DataError
from ipcqa_core.models.card import Card
from ipcqa_core.models.folder import HELD_OUT_FILE
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.backbone import Backbone, shared_backbone
from ipcqa_train.data.data_sets import download, official_listing
from ipcqa_train.data.embedding import Embedded, embed_items
from ipcqa_train.data.folders import Item, Listing, list_folder
from ipcqa_train.data.splits import Split, read_split

TEST_SHARE = 0.2
MIN_TRAINING_PICTURES = 4  # of each class: one for each fold
MIN_PICTURES = MIN_TRAINING_PICTURES + 1


def list_pictures(data_set: str, folder: Path | None) -> Listing:
    folder = folder or download(data_set)
    return official_listing(data_set, folder) or list_folder(folder)


def embedding_file(folder: Path, name: str, side: str, backbone: Backbone) -> Split:
    return read_split(folder / f"{name}_{side}.npz", backbone.identity, backbone.width)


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


def check_listing(listing: Listing, readable: Sequence[Embedded] | None = None) -> None:
    items = listing.train if readable is None else [picture.item for picture in readable]
    least = MIN_PICTURES if listing.test is None else MIN_TRAINING_PICTURES
    check_enough(listing.class_ids, [item.class_id for item in items], least)


def embed_listing(listing: Listing, backbone: Backbone, seed: int, official: bool) -> tuple[Split, Split]:
    """An `official` split is kept as published, duplicates and all."""
    train, test = _embed(listing.train, backbone), _embed(listing.test or [], backbone)
    if not official or listing.test is None:
        train = _distinct(train)
        test = _unseen(_distinct(test), frozenset(picture.digest for picture in train))
    check_listing(listing, train)
    if listing.test is None:
        train, test = _stratified(train, seed)
    trained_on = frozenset(picture.digest for picture in train)
    return _split(listing.class_ids, train), replace(_split(listing.class_ids, test), trained_on=trained_on)


def split_for_evaluation(card: Card, model_folder: Path, data: Path | None, embeddings: Path | None) -> Split:
    backbone = shared_backbone(card.backbone)
    if embeddings is not None:
        return embedding_file(embeddings, card.data_set or card.title, "test", backbone).relabelled(card.class_ids)
    held_out = model_folder / HELD_OUT_FILE
    stored = read_split(held_out, card.backbone, backbone.width) if held_out.exists() else None
    if data is None and stored is not None:
        return stored
    if data is None and not card.data_set:
        raise DataError(f"{model_folder} holds no test pictures. Pass a folder of class folders with --data.")
    listing = list_pictures(card.data_set, data)
    Split(listing.class_ids, torch.empty(0), torch.empty(0, dtype=torch.long)).relabelled(card.class_ids)  # early
    pictures = _embed(listing.test or listing.train, backbone)
    return _split(card.class_ids, _unseen(pictures, stored.trained_on if stored else frozenset()))


def _embed(items: Sequence[Item], backbone: Backbone) -> list[Embedded]:
    if not items:
        return []
    outcome = embed_items(items, backbone)
    for item, reason in outcome.unreadable:
        say(f"Skipped {item.source}: {reason}")
    say(f"Embedded {outcome.fresh} pictures; {len(outcome.pictures) - outcome.fresh} came from the cache.")
    return outcome.pictures


def _distinct(pictures: list[Embedded]) -> list[Embedded]:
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


def _unseen(pictures: list[Embedded], trained_on: frozenset[bytes]) -> list[Embedded]:
    unseen = [picture for picture in pictures if picture.digest not in trained_on]
    if len(unseen) < len(pictures):
        say(f"Left {len(pictures) - len(unseen)} pictures out of the test, because they are training pictures.")
    return unseen


def _stratified(pictures: list[Embedded], seed: int) -> tuple[list[Embedded], list[Embedded]]:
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


def _split(class_ids: list[str], pictures: list[Embedded]) -> Split:
    if not pictures:
        raise DataError("No test picture is left: each is unreadable, or is also a training picture.")
    places = {name: index for index, name in enumerate(class_ids)}
    embeddings = torch.from_numpy(np.stack([picture.vector for picture in pictures]))
    return Split(class_ids, embeddings, torch.tensor([places[picture.item.class_id] for picture in pictures]))
