"""CUB's boxes and keypoints, which people labelled (Wah et al., 2011). Only the part locator learns from them."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ipcqa_core.errors import DataError
from ipcqa_train.data.attributes import cub_file
from ipcqa_train.data.data_sets import BIRD_ANATOMY, numbered_lines

ARRAYS_FILE, LOCATIONS_FILE = "annotations.npz", "parts/part_locs.txt"
# The part of each of CUB's 15 keypoints, in their order. Left and right are merged.
_NAMES = "back bill belly breast crown forehead eye legs wing nape eye legs wing tail throat"
KEYPOINT_PARTS = torch.tensor(list(map(BIRD_ANATOMY.parts.index, _NAMES.split())))


@dataclass(frozen=True)
class Keypoints:
    """One bird, in pixels."""

    box: Tensor  # (2, 2): the top left and the bottom right corner
    points: Tensor  # (15, 2)
    visible: Tensor  # (15,)

    @property
    def diagonal(self) -> float:
        return float((self.box[1] - self.box[0]).norm())

    def of(self, parts: Collection[str]) -> Tensor:
        """Which keypoints are visible and belong to these parts, (15,)."""
        return self.visible & torch.isin(
            KEYPOINT_PARTS, torch.tensor([BIRD_ANATOMY.parts.index(name) for name in parts])
        )

    def moved(self, scale: float, offset: Tensor) -> "Keypoints":
        return Keypoints(self.box * scale + offset, self.points * scale + offset, self.visible)


def file_key(path: Path) -> str:
    """How the data sets' lists name a picture."""
    return f"{path.parent.name}/{path.name}"


def read_keypoints(folder: Path) -> dict[str, Keypoints]:
    """By `file_key`. Empty if the folder has none."""
    try:
        if arrays := cub_file(folder, ARRAYS_FILE):
            with np.load(arrays) as stored:
                files, boxes, points, visible = (stored[key] for key in ("files", "boxes", "part_xy", "part_visible"))
        elif locations := cub_file(folder, LOCATIONS_FILE):
            root, table = locations.parents[1], np.loadtxt(locations).reshape(-1, len(KEYPOINT_PARTS), 5)
            files, boxes = (
                list(numbered_lines(root / "images.txt").values()),
                np.loadtxt(root / "bounding_boxes.txt")[:, 1:],
            )
            points, visible = table[..., 2:4], table[..., 4]
        else:
            return {}
        corners = torch.tensor(boxes).float().view(-1, 2, 2).cumsum(dim=1)
        birds = map(Keypoints, corners, torch.tensor(points).float(), torch.tensor(visible).bool())
        return dict(zip(map(str, files), birds, strict=True))
    except (OSError, ValueError, KeyError) as error:
        raise DataError(f"The keypoints in {folder} are damaged ({error}).") from error
