"""A picture, and what the encoders have made of its areas so far. Any model can explain it."""

import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.checkpoints import BackboneId
from ipcqa_core.vision.framing import WHOLE, Box, Crop, Preview
from ipcqa_core.vision.patch_encoder import PATCH_SIDE, PATCHES, TOKEN_WIDTH, patch_pixels, shared_patch_encoder
from ipcqa_core.vision.pictures import PictureSource, load_picture

T = TypeVar("T")
THUMBNAIL_SIDE = 64
# (the encoder's fingerprint, its input, how to encode it) -> its output. Training passes a cache.
Recall = Callable[[str, np.ndarray, Callable[[np.ndarray], Tensor]], Tensor]


def is_thumbnail(picture: Image.Image) -> bool:
    return max(picture.size) <= THUMBNAIL_SIDE


def afresh(fingerprint: str, pixels: np.ndarray, encode: Callable[[np.ndarray], Tensor]) -> Tensor:
    return encode(pixels)


def patch_centres(grid: tuple[int, int]) -> Tensor:
    """x and y as shares, (P, 2)."""
    return torch.cartesian_prod(*((torch.arange(count) + 0.5) / count for count in grid)).flip(1)


@dataclass(frozen=True, eq=False)
class View:
    """One area through the patch encoder."""

    box: Box
    pixels: np.ndarray
    summary: Tensor  # (width,): the class token
    patches: Tensor  # (P, width)

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.pixels.shape[0] // PATCH_SIDE, self.pixels.shape[1] // PATCH_SIDE


class Sight:
    def __init__(self, picture: Image.Image, name: str = "", crop: Crop | None = None, recall: Recall = afresh) -> None:
        self.picture, self.name, self.crop, self._recall = picture, name, crop, recall
        self._views: dict[tuple[Box, int], View] = {}
        self._embeddings: dict[tuple[BackboneId, Box], Tensor] = {}
        self.findings: dict[Hashable, Any] = {}

    def once(self, key: Hashable, find: Callable[[], T]) -> T:
        """What a model makes of the picture is kept with it."""
        if key not in self.findings:
            self.findings[key] = find()
        return self.findings[key]

    @cached_property
    def preview(self) -> Preview:
        return Preview(self.picture)

    @property
    def is_thumbnail(self) -> bool:
        return is_thumbnail(self.picture)

    @property
    def bytes(self) -> int:
        views = list(self._views.values())
        return 4 * self.picture.width * self.picture.height + sum(v.pixels.nbytes + v.patches.nbytes for v in views)

    def view(self, box: Box, patches: int = PATCHES) -> View:
        if (box, patches) not in self._views:
            encoder, pixels = shared_patch_encoder(), patch_pixels(self.picture, box, patches)
            tokens = self._recall(encoder.fingerprint, pixels, encoder.encode).view(-1, TOKEN_WIDTH)
            self._views[box, patches] = View(box, pixels, tokens[0], tokens[1:])
        return self._views[box, patches]

    def remember(self, backbone: Backbone, embedding: Tensor) -> None:
        """CLIP's embedding of the whole picture, from a file."""
        self._embeddings[backbone.identity, WHOLE] = embedding

    def embedding(self, backbone: Backbone, box: Box) -> Tensor:
        """CLIP's, (1, D)."""
        if (key := (backbone.identity, box)) not in self._embeddings:
            pixels = backbone.view(self.picture, box.pixels(self.picture.size))
            self._embeddings[key] = F.normalize(
                self._recall(backbone.fingerprint, pixels, backbone.encode).view(1, -1).float()
            )
        return self._embeddings[key]


def sight_of(image: PictureSource | Sight, crop: Crop | None = None) -> Sight:
    """Reads the picture, and encodes nothing yet."""
    if not isinstance(image, Sight):
        return Sight(load_picture(image), os.fspath(image) if isinstance(image, str | os.PathLike) else "", crop)
    return image if crop in (None, image.crop) else Sight(image.picture, image.name, crop)
