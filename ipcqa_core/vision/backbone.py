"""CLIP: pictures and phrases to unit vectors in one space."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from ipcqa_assets import CLIP_RANGES
from ipcqa_core.vision.checkpoints import (
    DEFAULT_BACKBONE,
    DEFAULT_SETTINGS,
    BackboneId,
    read_settings,
    stock_model,
    tokenizer,
)
from ipcqa_core.vision.device import choose_precision
from ipcqa_core.vision.runtime import Recipe, Runner
from ipcqa_core.vision.threads import shared

Edges = tuple[float, float, float, float]  # left, top, right and bottom, in pixels
TEXT_BATCH = 64


def _central_square(box: Edges, resolution: int) -> Edges:
    """Snapped to the output's pixel grid, so that it equals open_clip's resizing and then cropping."""
    left, top, right, bottom = box
    side = min(right - left, bottom - top)

    def span(start: float, end: float) -> tuple[float, float]:
        cells = int(resolution * (end - start) / side)
        if cells <= resolution:
            return start, end
        first = round((cells - resolution) / 2)
        return start + first * (end - start) / cells, start + (first + resolution) * (end - start) / cells

    (left, right), (top, bottom) = span(left, right), span(top, bottom)
    return left, top, right, bottom


class _TextTower(nn.Module):
    def __init__(self, identity: BackboneId, plain: bool) -> None:
        super().__init__()
        self.clip: Any = stock_model(identity)
        self.plain, self.clip.visual = plain, None

    def forward(self, tokens: Tensor) -> Tensor:
        """A plain tower takes texts without their padding, which is most of the work and changes nothing."""
        clip, length = self.clip, tokens.shape[1]
        if not self.plain:
            return clip.encode_text(tokens)
        x = clip.token_embedding(tokens) + clip.positional_embedding[:length]
        x = clip.ln_final(clip.transformer(x, attn_mask=clip.attn_mask[:length, :length]))
        return x[torch.arange(x.shape[0]), tokens.argmax(dim=1)] @ clip.text_projection  # the end has the highest id


class _ImageTower(nn.Module):
    def __init__(self, identity: BackboneId, plain: bool) -> None:
        super().__init__()
        self.clip: Any = stock_model(identity)
        if plain:  # only the class token is read, so the last block need not finish the others
            last = self.clip.visual.transformer.resblocks[-1]
            for module in (last.attn.out_proj, last.ln_2):
                module.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :1])

    def forward(self, pixels: Tensor) -> Tensor:
        return self.clip.encode_image(pixels)


class Backbone:
    """Loads each tower on first use. Safe to share between threads."""

    def __init__(self, identity: BackboneId, precision: str | None = None) -> None:
        """`precision` is that of the image tower. The default is the fastest on this processor."""
        settings = DEFAULT_SETTINGS if identity == DEFAULT_BACKBONE else read_settings(identity)
        self.identity, self.resolution, self.width = identity, settings.resolution, settings.width
        self._mean, self._std = (torch.tensor(values).view(3, 1, 1) for values in (settings.mean, settings.std))
        name, self._plain = f"{identity.repository}@{identity.revision} {identity}", settings.plain
        picture, tokens = torch.zeros(1, 3, self.resolution, self.resolution), torch.ones(2, 5, dtype=torch.long)
        ranges = CLIP_RANGES if identity == DEFAULT_BACKBONE else None
        image_tower, text_tower = (partial(tower, identity, self._plain) for tower in (_ImageTower, _TextTower))
        self.recipe = Recipe(f"{name} image", image_tower, (picture,), [list(picture.shape)], self._plain, ranges)
        self._images = Runner(self.recipe, precision or choose_precision())
        self._texts = Runner(Recipe(f"{name} text", text_tower, (tokens,), [[-1, -1]], self._plain), "float32")
        self.device, self.fingerprint, self.prepare = (
            self._images.device,
            self._images.fingerprint,
            self._images.prepare,
        )

    def seen_box(self, box: Edges) -> Edges:
        """The part of a box that `view` shows: all of it for a checkpoint that squashes, else its central square."""
        return box if self.identity.resize_mode == "squash" else _central_square(box, self.resolution)

    def view(self, picture: Image.Image, box: Edges) -> np.ndarray:
        """What the encoder is to see of a box in a picture from `load_picture`: uint8, (resolution, resolution, 3)."""
        resampling = Image.Resampling[self.identity.interpolation.upper()]
        return np.array(picture.resize((self.resolution, self.resolution), resampling, self.seen_box(box)))

    def normalise(self, view: np.ndarray) -> Tensor:
        """The encoder's input, (3, resolution, resolution)."""
        return (torch.from_numpy(view).permute(2, 0, 1) / 255 - self._mean) / self._std

    def encode(self, view: np.ndarray) -> Tensor:
        """Shape (1, D). In float16, as in embedding files, so that training's cache holds what is served."""
        return F.normalize(self._images(self.normalise(view)[None])).half()

    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        batches = list(self._tokenizer(list(texts)).split(TEXT_BATCH))
        if self._plain:
            batches = [batch[:, : int(batch.argmax(dim=1).max()) + 1] for batch in batches]
        return F.normalize(torch.cat([self._texts(batch) for batch in batches]))

    @cached_property
    def _tokenizer(self) -> Callable[[list[str]], Tensor]:
        return tokenizer(self.identity)


@shared
def shared_backbone(identity: BackboneId) -> Backbone:
    """One copy of the weights, however many models use them."""
    return Backbone(identity)
