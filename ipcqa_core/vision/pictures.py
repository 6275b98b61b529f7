"""From a file as people save it to upright sRGB pixels."""

import io
import os
import warnings
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from ipcqa_core.errors import PictureError

MAX_BYTES = 50 * 2**20
MAX_PIXELS = 120_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "TIFF", "BMP")
FORMAT_NAMES = "JPEG, PNG, WebP, AVIF, HEIC, GIF, TIFF or BMP"
# Three times the encoder's input: enough detail to zoom in, and cheap to resize.
WORKING_SIDE = 672

PictureSource = str | os.PathLike[str] | Image.Image

pillow_heif.register_heif_opener()
# Pillow warns from 89 megapixels, which is within our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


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
