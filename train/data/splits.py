"""Embedded, labelled pictures, and the `.npz` files that hold them."""

import io
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.errors import DataError
from ipcqa_core.vision.backbone import DEFAULT_BACKBONE, BackboneId


@dataclass(frozen=True)
class Split:
    class_ids: list[str]
    embeddings: Tensor  # (N, D), unit length
    labels: Tensor  # (N,), indices into `class_ids`
    trained_on: frozenset[bytes] = field(default=frozenset(), repr=False)  # beside a test split: digests

    def __len__(self) -> int:
        return len(self.labels)

    def relabelled(self, class_ids: list[str]) -> "Split":
        """With labels that index another list of classes."""
        if unknown := sorted(set(self.class_ids) - set(class_ids)):
            raise DataError(f"The model does not know these classes of the test pictures: {', '.join(unknown[:10])}.")
        places = torch.tensor([class_ids.index(name) for name in self.class_ids])
        return Split(class_ids, self.embeddings, places[self.labels], self.trained_on)


def read_split(path: Path, backbone: BackboneId, width: int) -> Split:
    """A file without a `backbone` entry counts as made with the default one."""
    if not path.is_file():
        raise DataError(f"There is no embeddings file {path}.")
    try:
        with np.load(path) as file:
            embeddings, labels = torch.from_numpy(file["embeddings"]).float(), torch.from_numpy(file["labels"]).long()
            class_ids, made_with = list(map(str, file["classes"])), str(file.get("backbone", DEFAULT_BACKBONE))
            trained_on = frozenset(row.tobytes() for row in file.get("trained_on", []))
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
    return Split(class_ids, F.normalize(embeddings), labels, trained_on)


def split_bytes(split: Split, backbone: BackboneId) -> bytes:
    content = io.BytesIO()
    np.savez(
        content,
        embeddings=split.embeddings.numpy(),
        labels=split.labels.numpy(),
        classes=np.array(split.class_ids),
        backbone=str(backbone),
        trained_on=np.array([list(digest) for digest in sorted(split.trained_on)], dtype=np.uint8),
    )
    return content.getvalue()
