"""Areas of a picture, and the copies that show it."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ipcqa_core.errors import UsageError

MIN_CROP = 0.05
PREVIEW_SIDE = 1400


class Box(NamedTuple):
    """As shares of the upright picture."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, pixels: Sequence[float], size: tuple[int, int]) -> Self:
        return cls(*(edge / extent for edge, extent in zip(pixels, size * 2, strict=True)))

    def pixels(self, size: tuple[int, int]) -> tuple[float, float, float, float]:
        return self.left * size[0], self.top * size[1], self.right * size[0], self.bottom * size[1]

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def place(self, points: Tensor) -> Tensor:
        """From (..., 2) shares of this box to shares of the picture."""
        return torch.lerp(torch.tensor(self[:2]).float(), torch.tensor(self[2:]).float(), points)

    def moved_to(self, centre: Sequence[float], width: float, height: float) -> "Box":
        """A box of that size inside this one, as near to the centre as it fits."""
        width, height = min(width, self.right - self.left), min(height, self.bottom - self.top)
        left = max(min(centre[0] - width / 2, self.right - width), self.left)
        top = max(min(centre[1] - height / 2, self.bottom - height), self.top)
        return Box(left, top, min(left + width, self.right), min(top + height, self.bottom))


WHOLE = Box(0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Crop:
    """A square to look at, instead of the subject that the model would find.

    Parameters
    ----------
    x, y : float
        Its centre, as shares of the upright picture's width and height. It is pushed inside the picture.
    size : float
        Its side, as a share of the shorter edge, from 0.05 to 1.

    Raises
    ------
    UsageError
        If a value is out of range.
    """

    x: float = 0.5
    y: float = 0.5
    size: float = 1.0

    def __post_init__(self) -> None:
        if not (0 <= self.x <= 1 and 0 <= self.y <= 1 and MIN_CROP <= self.size <= 1):
            raise UsageError(f"A crop's x and y must be from 0 to 1, and its size from {MIN_CROP} to 1.")

    def box(self, size: tuple[int, int]) -> Box:
        side = self.size * min(size)
        return WHOLE.moved_to((self.x, self.y), side / size[0], side / size[1])


@dataclass(frozen=True)
class Preview:
    """Copies for showing, made when they are wanted. They come from the pixels alone, so hold no EXIF or location."""

    picture: Image.Image

    def part(self, area: Box, longest: int = PREVIEW_SIDE) -> Image.Image:
        left, top, right, bottom = pixels = area.pixels(self.picture.size)
        scale = min(longest / max(right - left, bottom - top), 1)
        width, height = (max(round(extent * scale), 1) for extent in (right - left, bottom - top))
        return self.picture.resize((width, height), Image.Resampling.HAMMING, pixels)

    def jpeg_of(self, area: Box) -> bytes:
        content, part = io.BytesIO(), self.part(area)
        part.save(content, "JPEG", quality=82 if max(part.size) > PREVIEW_SIDE / 2 else 93)
        return content.getvalue()

    @cached_property
    def rim_colour(self) -> str:
        """The usual colour along the edges, for where a frame is wider than the picture."""
        small = np.asarray(self.picture.resize((16, 16), Image.Resampling.BOX))
        rim = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
        return "#" + bytes(np.median(rim, axis=0).astype(np.uint8)).hex()

    @cached_property
    def jpeg(self) -> bytes:
        return self.jpeg_of(WHOLE)
