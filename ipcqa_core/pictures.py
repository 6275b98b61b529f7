"""From a file as people save it to upright sRGB pixels, and the square of them that the model sees."""

import io
import os
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from ipcqa_core.errors import PictureError, UsageError

MAX_BYTES = 50 * 2**20
MAX_PIXELS = 120_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "TIFF", "BMP")
FORMAT_NAMES = "JPEG, PNG, WebP, AVIF, HEIC, GIF, TIFF or BMP"
MIN_CROP = 0.2
# Three times the encoder's input: enough detail to zoom in, and cheap to resize.
WORKING_SIDE = 672
PREVIEW_SIDE = 640

PictureSource = str | os.PathLike[str] | Image.Image

pillow_heif.register_heif_opener()
# Pillow warns from 89 megapixels, which is within our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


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


def load_picture(source: PictureSource) -> Image.Image:
    """An upright 8-bit sRGB copy without metadata, shrunk if it is far larger than the model needs."""
    try:
        if isinstance(source, Image.Image):
            return _normalise(source)
        check_file(Path(source))
        with Image.open(source, formats=FORMATS) as opened:
            return _normalise(opened)
    except PictureError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_many_pixels() from error
    except UnidentifiedImageError as error:
        raise PictureError(
            f"The file is not a picture in a known format ({FORMAT_NAMES}), or its start is damaged or cut off."
        ) from error
    except PermissionError as error:
        raise PictureError("The file cannot be read: permission denied.") from error
    except Exception as error:  # each decoder has its own way to fail
        raise PictureError("The picture is damaged or cut off. Save or download it again.") from error


def check_file(path: Path) -> None:
    if not path.is_file():
        raise PictureError("This is a folder, not a picture." if path.is_dir() else "The file does not exist.")
    size = path.stat().st_size
    if size == 0:
        raise PictureError("The file is empty.")
    if size > MAX_BYTES:
        raise PictureError(f"The file is too large: the limit is {MAX_BYTES // 2**20} MB.")


def _too_many_pixels() -> PictureError:
    return PictureError(f"The picture is too large: the limit is {MAX_PIXELS // 10**6} megapixels.")


def _normalise(picture: Image.Image) -> Image.Image:
    if picture.width * picture.height > MAX_PIXELS:
        raise _too_many_pixels()
    if not picture.width * picture.height:
        raise PictureError("The picture is empty.")
    profile = picture.info.get("icc_profile")
    picture.load()
    if picture.getexif().get(0x0112, 1) != 1:  # exif_transpose would copy an upright picture too
        picture = ImageOps.exif_transpose(picture)
    picture = _eight_bit(picture)
    alpha = None
    if picture.has_transparency_data:
        picture = picture.convert("LA" if picture.mode in ("L", "LA", "La") else "RGBA")
        alpha = picture.getchannel("A")
    picture = _srgb(picture, profile)
    if alpha is not None:
        picture = Image.composite(picture, Image.new("RGB", picture.size, "white"), alpha)
    picture = picture.reduce(max(min(picture.size) // WORKING_SIDE, 1))  # a copy, even by 1
    picture.info = {}
    return picture


def _eight_bit(picture: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep greys to white."""
    if not picture.mode.startswith(("I", "F")):
        return picture
    values = np.array(picture, dtype=np.float32)
    clear = values == picture.info["transparency"] if "transparency" in picture.info else None
    brightest = values.max()
    # 32-bit modes do not say what white is.
    whites = [65535] if picture.mode.startswith("I;16") else [1, 255, 65535]
    values *= 255 / next((white for white in whites if brightest <= white), brightest)
    if clear is not None:
        values[clear] = 255
    return Image.fromarray(values.round(out=values).clip(0, 255, out=values).astype(np.uint8))


def _srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    if picture.mode not in ("RGB", "CMYK", "L"):
        picture = picture.convert("L" if picture.mode in ("1", "LA") else "RGB")
    if profile:
        try:
            target = ImageCms.createProfile("sRGB")
            picture = ImageCms.profileToProfile(picture, io.BytesIO(profile), target, outputMode="RGB") or picture
        except ImageCms.PyCMSError:
            pass  # viewers, too, ignore a profile that is broken or made for other channels
    return picture if picture.mode == "RGB" else picture.convert("RGB")
