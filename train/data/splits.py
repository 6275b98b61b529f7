"""Embedded, labelled pictures, and the `.npz` files that hold them."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.errors import DataError
from ipcqa_core.vision.checkpoints import DEFAULT_BACKBONE, BackboneId
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.regions import Regions


@dataclass(frozen=True)
class Split:
    class_ids: list[str]
    features: Features
    labels: Tensor  # (N,), indices into `class_ids`
    trained_on: frozenset[bytes] = field(default=frozenset(), repr=False)  # beside a test split: digests

    files: Sequence[str] = field(default=(), repr=False)  # each picture's `file_key`, where an embedding file has it

    @property
    def embeddings(self) -> Tensor:
        return self.features.embeddings

    def rows(self, index: Tensor) -> "Split":
        return Split(self.class_ids, self.features.rows(index), self.labels[index])

    def __len__(self) -> int:
        return len(self.labels)

    def relabelled(self, class_ids: list[str]) -> "Split":
        """With labels that index another list of classes."""
        if unknown := sorted(set(self.class_ids) - set(class_ids)):
            raise DataError(f"The model does not know these classes of the test pictures: {', '.join(unknown[:10])}.")
        places = torch.tensor([class_ids.index(name) for name in self.class_ids])
        return replace(self, class_ids=class_ids, labels=places[self.labels])


def read_split(path: Path, backbone: BackboneId, width: int) -> Split:
    """A file without a `backbone` entry counts as made with the default one."""
    if not path.is_file():
        raise DataError(f"There is no embeddings file {path}.")
    try:
        with np.load(path) as file:
            embeddings, labels = torch.from_numpy(file["embeddings"]).float(), torch.from_numpy(file["labels"]).long()
            class_ids, made_with = list(map(str, file["classes"])), str(file.get("backbone", DEFAULT_BACKBONE))
            trained_on = frozenset(row.tobytes() for row in file.get("trained_on", []))
            files, names = list(map(str, file.get("files", []))), [entry.name for entry in fields(Regions)]
            regions = Regions(*(torch.from_numpy(file[name]) for name in names)) if set(names) <= set(file) else None
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"{path} is not a file of embeddings, labels and classes ({error}).") from error
    if made_with != str(backbone):
        raise DataError(f"{path} was made with the backbone {made_with}, not with {backbone}.")
    if embeddings.shape[1:] != (width,):
        raise DataError(f"{path} was made with another backbone: {backbone} gives {width} numbers a picture.")
    if not len(embeddings) or labels.shape != embeddings.shape[:1] or not embeddings.isfinite().all():
        raise DataError(f"{path} is damaged: it needs one label and one finite embedding per picture.")
    if labels.min() < 0 or labels.max() >= len(class_ids):
        raise DataError(f"{path} is damaged: a label lies outside its list of classes.")
    return Split(class_ids, Features(F.normalize(embeddings), regions), labels, trained_on, files)


def split_bytes(split: Split, backbone: BackboneId) -> bytes:
    content, regions = io.BytesIO(), vars(split.features.regions) if split.features.regions else {}
    np.savez(
        content,
        embeddings=split.embeddings.numpy(),
        labels=split.labels.numpy(),
        classes=np.array(split.class_ids),
        backbone=str(backbone),
        trained_on=np.array([list(digest) for digest in sorted(split.trained_on)], dtype=np.uint8),
        **{name: tensor.numpy() for name, tensor in regions.items()},
    )
    return content.getvalue()
