"""Which area of a picture is looked at, and the small copy that shows it."""

import io
from dataclasses import dataclass

from PIL import Image

from ipcqa_core.errors import UsageError

MIN_CROP = 0.2
PREVIEW_SIDE = 640


@dataclass(frozen=True)
class Crop:
    """A square: its centre as shares of the width and height, its side as a share of the shorter edge."""

    x: float = 0.5
    y: float = 0.5
    size: float = 1.0

    def __post_init__(self) -> None:
        if not (0 <= self.x <= 1 and 0 <= self.y <= 1 and MIN_CROP <= self.size <= 1):
            raise UsageError(f"A crop's x and y must be from 0 to 1, and its size from {MIN_CROP} to 1.")

    def box(self, width: int, height: int, resolution: int = 224) -> tuple[float, float, float, float]:
        """Left, top, right and bottom in pixels, pushed inside the picture."""
        side = self.size * min(width, height)

        def span(centre: float, extent: int) -> tuple[float, float]:
            # Snapped to the output's pixel grid, so that the centre crop equals open_clip's.
            cells = max(int(resolution * extent / side), resolution)
            first = min(max(round(centre * cells - resolution / 2), 0), cells - resolution)
            return first * extent / cells, (first + resolution) * extent / cells

        (left, right), (top, bottom) = span(self.x, width), span(self.y, height)
        return left, top, right, bottom

    def cut(self, picture: Image.Image, resolution: int) -> Image.Image:
        box = self.box(*picture.size, resolution)
        return picture.resize((resolution, resolution), Image.Resampling.BICUBIC, box)


CENTRE = Crop()


@dataclass(frozen=True)
class Preview:
    """A small copy for showing. It is made from the pixels alone, so it holds no EXIF or location."""

    jpeg: bytes
    width: int
    height: int
    box: tuple[float, ...]  # what the model saw: left, top, right and bottom, as shares

    @classmethod
    def of(cls, picture: Image.Image, crop: Crop = CENTRE, side: int = PREVIEW_SIDE) -> "Preview":
        scale = min(side / max(picture.size), 1)
        width, height = (max(round(extent * scale), 1) for extent in picture.size)
        content = io.BytesIO()
        small = picture.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=1)
        small.save(content, "JPEG", quality=85 if scale < 1 else 93)
        box = (edge / extent for edge, extent in zip(crop.box(*picture.size), picture.size * 2, strict=True))
        return cls(content.getvalue(), width, height, tuple(box))
