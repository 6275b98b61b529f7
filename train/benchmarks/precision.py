"""What the encoders' bfloat16 path costs in accuracy, on the same test pictures as float32."""

import os
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import torch
from torch import Tensor

from ipcqa_core.errors import DataError, UsageError
from ipcqa_core.methods.loop import ask_many
from ipcqa_core.methods.registry import find_method
from ipcqa_core.models.folder import load_model
from ipcqa_core.models.model import Model
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.patch_encoder import shared_patch_encoder
from ipcqa_train.benchmarks.figures import Figure
from ipcqa_train.data.encoding import encode
from ipcqa_train.data.folders import Item
from ipcqa_train.data.sources import list_pictures
from ipcqa_train.evaluate.methods import judge

LENGTHS = {"3 questions": [3], "5 questions": [5], "10 questions": [10], "all lengths": list(range(1, 21))}


def measure(pictures: Path | None) -> Iterator[Figure]:
    if pictures is None:
        raise UsageError("The precision benchmark needs --pictures, a copy of CUB.")
    model = load_model("cub")
    listing = list_pictures("cub", pictures)
    if not set(listing.class_ids) <= set(model.card.class_ids):
        raise DataError(f"The precision benchmark needs CUB's class folders, and {pictures} holds others.")
    items = listing.test or listing.train
    labels = torch.tensor([model.card.class_ids.index(item.class_id) for item in items])
    fast, exact = (_features(model, items, precision) for precision in ("bfloat16", "float32"))
    yield from compare(model, fast, exact, labels)


def compare(model: Model, fast: Features, exact: Features, labels: Tensor) -> Iterator[Figure]:
    distance = 1 - float((fast.embeddings * exact.embeddings).sum(dim=1).mean())
    yield Figure(f"CLIP's mean cosine distance to float32, {len(labels):,} pictures", 1e6 * distance, "millionths")
    fast_right, exact_right = _right(model, fast, labels), _right(model, exact, labels)
    for name, lengths in LENGTHS.items():
        ours, theirs = (100 * right[:, torch.tensor(lengths) - 1].mean(dim=1) for right in (fast_right, exact_right))
        lost = theirs - ours  # (N,): paired, so the interval is far narrower than either accuracy's
        margin = 1.96 * float(lost.std()) / len(lost) ** 0.5
        yield Figure(f"Accuracy at {name} in float32", float(theirs.mean()), "%")
        yield Figure(f"Lost at {name} in bfloat16 (95% interval ±{margin:.2f})", float(lost.mean()), "points")


def _features(model: Model, items: list[Item], precision: str) -> Features:
    with patch.dict(os.environ, IPCQA_PRECISION=precision):
        shared_patch_encoder.cache_clear()
        features = encode(items, Backbone(model.card.backbone), model.weights.locator, {})
    shared_patch_encoder.cache_clear()
    return features


def _right(model: Model, features: Features, labels: Tensor) -> Tensor:
    """The default method's hits, (N, T)."""
    method = find_method(model, None)
    seen = method.observe(model, features)
    return judge(model, method, None, seen, ask_many(model, method, seen), labels).right.double()
