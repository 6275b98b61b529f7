"""DINOv2: a token for the whole picture, and one for each patch of it."""

from functools import cache
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from ipcqa_core.vision.device import choose_precision
from ipcqa_core.vision.framing import Box
from ipcqa_core.vision.hub import checkpoint_path
from ipcqa_core.vision.runtime import Recipe, Runner

ARCHITECTURE = "vit_small_patch14_reg4_dinov2"
REPOSITORY, PATCH_WEIGHTS_FILE = f"timm/{ARCHITECTURE}.lvd142m", "model.safetensors"
REVISION = "c04b5193082a8d5b0c4856c7937384a48136c5de"
PATCH_SIDE, PATCHES, TOKEN_WIDTH = 14, 256, 384
LEAST_ACROSS = 4


def patch_pixels(picture: Image.Image, box: Box, patches: int = PATCHES) -> np.ndarray:
    """All of the box, at its own aspect ratio, in about that many patches. Bytes, (H, W, 3)."""
    left, top, right, bottom = edges = box.pixels(picture.size)
    columns = min(max(round((patches * (right - left) / (bottom - top)) ** 0.5), LEAST_ACROSS), patches // LEAST_ACROSS)
    size = (PATCH_SIDE * columns, PATCH_SIDE * round(patches / columns))
    return np.array(picture.resize(size, Image.Resampling.BICUBIC, edges, reducing_gap=3))


class _Tokens(nn.Module):
    def __init__(self) -> None:
        import timm  # only for the one conversion: it takes seconds

        super().__init__()
        path = checkpoint_path(REPOSITORY, PATCH_WEIGHTS_FILE, REVISION)
        self.network: Any = timm.create_model(ARCHITECTURE, dynamic_img_size=True, checkpoint_path=path)
        self.register_buffer("mean", 255 * torch.tensor(timm.data.IMAGENET_DEFAULT_MEAN))
        self.register_buffer("std", 255 * torch.tensor(timm.data.IMAGENET_DEFAULT_STD))

    def forward(self, pixels: Tensor) -> Tensor:
        inputs = (pixels.float() - self.get_buffer("mean")) / self.get_buffer("std")
        tokens = self.network.forward_features(inputs.permute(2, 0, 1)[None])[0]
        return torch.cat([tokens[:1], tokens[self.network.num_prefix_tokens :]])


class PatchEncoder:
    def __init__(self, precision: torch.dtype | None = None) -> None:
        example = torch.zeros(4 * PATCH_SIDE, 5 * PATCH_SIDE, 3, dtype=torch.uint8)
        recipe = Recipe(f"{REPOSITORY}@{REVISION}", _Tokens, example, free_axes=(0, 1))
        self._run = Runner(recipe, precision or choose_precision())
        self.fingerprint = self._run.fingerprint

    def encode(self, pixels: np.ndarray) -> Tensor:
        """The class token, then the patches row by row: float16, (1 + P, TOKEN_WIDTH)."""
        return self._run(torch.from_numpy(pixels)).half()


@cache
def shared_patch_encoder() -> PatchEncoder:
    return PatchEncoder()
