"""DINOv2: a token for the whole picture, and one for each patch of it."""

from functools import cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from ipcqa_core.vision.device import choose_precision
from ipcqa_core.vision.framing import Box
from ipcqa_core.vision.hub import checkpoint_path
from ipcqa_core.vision.runtime import Recipe, Runner
from ipcqa_core.vision.threads import shared

ARCHITECTURE = "vit_small_patch14_reg4_dinov2"
REPOSITORY, PATCH_WEIGHTS_FILE = f"timm/{ARCHITECTURE}.lvd142m", "model.safetensors"
REVISION = "c04b5193082a8d5b0c4856c7937384a48136c5de"
PATCH_SIDE, PATCHES, TOKEN_WIDTH = 14, 256, 384
LEAST_ACROSS = 4
STORED_GRID = 37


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

    def forward(self, pixels: Tensor, down: Tensor, across: Tensor) -> Tensor:
        """timm's `forward_features`, but for how the positions are resized: OpenVINO took 130 ms for each new grid."""
        network, inputs = self.network, (pixels.float() - self.get_buffer("mean")) / self.get_buffer("std")
        positions = across @ (down @ network.pos_embed.view(STORED_GRID, -1)).view(-1, STORED_GRID, TOKEN_WIDTH)
        patches = (network.patch_embed(inputs.permute(2, 0, 1)[None]) + positions).view(1, -1, TOKEN_WIDTH)
        tokens = network.norm(network.blocks(torch.cat([network.cls_token, network.reg_token, patches], dim=1)))[0]
        return torch.cat([tokens[:1], tokens[network.num_prefix_tokens :]])


@cache
def _resizer(cells: int) -> Tensor:
    """Takes one axis of the stored positions to that many cells, (cells, STORED_GRID)."""
    return F.interpolate(torch.eye(STORED_GRID)[None, None], (cells, STORED_GRID), mode="bicubic", antialias=True)[0, 0]


def _inputs(pixels: np.ndarray) -> tuple[Tensor, ...]:
    return torch.from_numpy(pixels), *(_resizer(side // PATCH_SIDE) for side in pixels.shape[:2])


class PatchEncoder:
    def __init__(self, precision: str | None = None) -> None:
        examples = _inputs(np.zeros((4 * PATCH_SIDE, 5 * PATCH_SIDE, 3), np.uint8))
        shapes = [[-1, -1, 3], [-1, STORED_GRID], [-1, STORED_GRID]]
        # Without 8-bit ranges: they would save 10 ms, and cost `birds` 0.3 points.
        recipe = Recipe(f"{REPOSITORY}@{REVISION} tokens", _Tokens, examples, shapes)
        self._run = Runner(recipe, precision or choose_precision())
        self.fingerprint, self.prepare = self._run.fingerprint, self._run.prepare

    def encode(self, pixels: np.ndarray) -> Tensor:
        """The class token, then the patches row by row: float16, (1 + P, TOKEN_WIDTH)."""
        return self._run(*_inputs(pixels)).half()


@shared
def shared_patch_encoder() -> PatchEncoder:
    return PatchEncoder()
