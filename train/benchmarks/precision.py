"""What this processor's fast path costs in accuracy, on the same test pictures as float32."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch
from torch import Tensor

from ipcqa_core.errors import DataError, UsageError
from ipcqa_core.methods.loop import ask_many
from ipcqa_core.methods.registry import Method, methods_of
from ipcqa_core.models.folder import SHIPPED, load_model
from ipcqa_core.models.model import Model
from ipcqa_core.vision.backbone import Backbone, shared_backbone
from ipcqa_core.vision.device import choose_precision, native_float
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.patch_encoder import PatchEncoder
from ipcqa_core.vision.threads import shared
from ipcqa_train.benchmarks.figures import Figure
from ipcqa_train.data.data_sets import pictures_of
from ipcqa_train.data.encoding import encode
from ipcqa_train.data.folders import Item
from ipcqa_train.data.sources import by_file, embedding_file, list_pictures, spread_sample
from ipcqa_train.evaluate.measures import judge

ALL_LENGTHS = {"all lengths": slice(None)}
LENGTHS = {f"{n} questions": slice(n - 1, n) for n in (3, 5, 10)} | ALL_LENGTHS


def measure(pictures: Path | None, embeddings: Path | None, per_class: int | None) -> Iterator[Figure]:
    """With each shipped model that has the pictures' classes. Embedding files save the float32 passes of CLIP."""
    if pictures is None:
        raise UsageError("The precision benchmark needs --pictures, a copy of CUB or CIFAR.")
    listing = list_pictures("cub", pictures)
    models = [model for model in map(load_model, SHIPPED) if set(listing.class_ids) <= set(model.card.class_ids)]
    if not models:
        raise DataError(f"The precision benchmark needs CUB's class folders or CIFAR's, and {pictures} holds others.")
    items = spread_sample(listing.test or listing.train, per_class)
    first = models[0]  # `birds` and `cub` have the same pictures and the same locator
    name, backbone = pictures_of(first.card.data_set), shared_backbone(first.card.backbone)
    known = by_file(embedding_file(embeddings, name, "test", backbone) if embeddings else None)
    fast, exact = _features(first, items, choose_precision(), {}), _features(first, items, "float32", known)
    for model in models:
        labels = torch.tensor([model.card.class_ids.index(item.class_id) for item in items])
        yield Figure(f"{model.name} in {choose_precision()} and {native_float()}", len(items), "pictures")
        yield from compare(model, fast, exact, labels)


def compare(model: Model, fast: Features, exact: Features, labels: Tensor) -> Iterator[Figure]:
    for number, method in enumerate(methods_of(model)):
        fast_right, exact_right = _right(model, method, fast, labels), _right(model, method, exact, labels)
        for title, lengths in (ALL_LENGTHS if number else LENGTHS).items():
            ours, theirs = (100 * right[:, lengths].mean(dim=1) for right in (fast_right, exact_right))
            lost = theirs - ours  # (N,): paired, so the interval is far narrower than either accuracy's
            margin = 1.96 * float(lost.std()) / len(lost) ** 0.5
            work = f"Lost at {title} by {method.name}, of {theirs.mean():.1f}% (95% interval ±{margin:.2f})"
            yield Figure(work, float(lost.mean()), "points")


def _features(model: Model, items: list[Item], precision: str, known: Mapping[str, Tensor]) -> Features:
    with patch("ipcqa_core.vision.sight.shared_patch_encoder", partial(shared(PatchEncoder), precision)):
        return encode(items, Backbone(model.card.backbone, precision), model.weights.locator, known)


def _right(model: Model, method: Method, features: Features, labels: Tensor) -> Tensor:
    """Shape (N, T)."""
    seen = method.observe(model, features)
    return judge(model, method, None, seen, ask_many(model, method, seen), labels).right.double()
