"""DINOv2: a token for the whole picture, and one for each patch of it."""

import threading
from functools import cache, cached_property
from typing import Any

import numpy as np
import safetensors.torch
import timm
import torch
from PIL import Image
from torch import Tensor

from ipcqa_core.vision.device import choose_device, choose_precision
from ipcqa_core.vision.framing import Box
from ipcqa_core.vision.hub import checkpoint_path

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


class PatchEncoder:
    """Loads on first use. Safe to share between threads."""

    def __init__(self, precision: torch.dtype | None = None) -> None:
        self.device = choose_device()
        self._precision = precision or choose_precision()
        self.fingerprint = f"{REPOSITORY}@{REVISION} {self.device} {self._precision}"
        self._lock = threading.Lock()

    @torch.no_grad()
    def encode(self, pixels: np.ndarray) -> Tensor:
        """The class token, then the patches row by row: float16, (1 + P, TOKEN_WIDTH)."""
        mean, std = map(torch.tensor, (timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD))
        inputs = ((torch.from_numpy(pixels) / 255 - mean) / std).permute(2, 0, 1)[None].to(self.device)
        with self._lock:
            network = self._network
            # Only the products are rounded: the sum that runs through the blocks stays in float32.
            with torch.autocast("cpu", torch.bfloat16, enabled=self._precision == torch.bfloat16):
                tokens = network.forward_features(inputs)[0]
        return torch.cat([tokens[:1], tokens[network.num_prefix_tokens :]]).half().cpu()

    @cached_property
    def _network(self) -> Any:
        with torch.device("meta"):
            network: Any = timm.create_model(ARCHITECTURE, dynamic_img_size=True)
        stored = safetensors.torch.load_file(checkpoint_path(REPOSITORY, PATCH_WEIGHTS_FILE, REVISION))
        network.load_state_dict(stored, assign=True)
        for block in network.blocks:
            block.attn.fused_attn = self._precision != torch.bfloat16  # where two plain products are faster
            for layer in (block.attn.qkv, block.attn.proj, block.mlp.fc1, block.mlp.fc2):
                layer.to(self._precision)
        return network.to(self.device).eval()


@cache
def shared_patch_encoder() -> PatchEncoder:
    return PatchEncoder()
