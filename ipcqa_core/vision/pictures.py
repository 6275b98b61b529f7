"""From a file as people save it to upright sRGB pixels."""

import io
import math
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from PIL import Image

from ipcqa_core.errors import PictureError
from ipcqa_core.vision.formats.orientation import upright_turn
from ipcqa_core.vision.formats.parts import ColourCodes
from ipcqa_core.vision.formats.recognition import FORMATS, Format, recognise
from ipcqa_core.vision.pixels import reduced, srgb_on_white

MAX_BYTES = 50 * 2**20
MAX_PIXELS = 120_000_000
MAX_SIDE = 30_000
# Lowers the limit on pixels for the formats whose decoders hold several copies of them.
MAX_DECODER_BYTES = 900_000_000
# The working copy keeps at least this many, so that a small subject can be enlarged from it.
WORKING_PIXELS = 2_000_000

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".heic", ".heif", ".gif", ".tif", ".tiff", ".bmp"}

PictureSource = str | os.PathLike[str] | bytes | bytearray | memoryview | Image.Image | np.ndarray
Metadata = dict[Any, Any]

pillow_heif.register_heif_opener()
# Pillow warns from 89 megapixels, which is within our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

_DAMAGED = "The picture is damaged or cut off. Save or download it again."


def load_picture(source: PictureSource) -> Image.Image:
    """An upright 8-bit sRGB copy without metadata, reduced by the largest whole factor that leaves 2 megapixels."""
    with _failing_as(_DAMAGED):
        if isinstance(source, np.ndarray):
            source = _from_array(source)
        if isinstance(source, Image.Image):
            _check_size(*source.size)
            picture, metadata, codes = reduced(source, _factor(source)), _metadata(source), None
        else:
            picture, metadata, codes = _read(source)
        picture = srgb_on_white(picture, metadata.get("icc_profile"), codes)
    if (turn := upright_turn(metadata)) is not None:
        picture = picture.transpose(turn)
    picture.info = {}
    return picture


def check_file(path: Path) -> None:
    if not path.is_file():
        raise PictureError("This is a folder, not a picture." if path.is_dir() else "The file does not exist.")
    _check_bytes(path.stat().st_size)


def may_be_picture(path: Path) -> bool:
    """By its name or by its first bytes. What cannot be opened may be one."""
    if path.suffix.lower() in SUFFIXES or not path.is_file() or not os.access(path, os.R_OK):
        return True
    with path.open("rb") as file:
        start = file.read(64)
    return any(re.match(kind.signature, start, re.DOTALL) for kind in FORMATS)


def _check_bytes(size: int) -> None:
    if size == 0:
        raise PictureError("The file is empty.")
    if size > MAX_BYTES:
        raise PictureError(f"The file is too large: the limit is {MAX_BYTES // 2**20} MB.")


def _from_array(pixels: np.ndarray) -> Image.Image:
    if pixels.ndim not in (2, 3) or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or pixels.dtype.kind not in "buif":
        raise PictureError(
            "An array must hold numbers, as height × width (grey), or height × width × 3 (RGB) or 4 (RGBA). "
            f"This one is {pixels.dtype} of shape {pixels.shape}."
        )
    _check_size(pixels.shape[1], pixels.shape[0])
    if pixels.dtype != np.uint8:
        darkest, brightest = pixels.min(), pixels.max()
        white = 65535 if pixels.dtype == np.uint16 else 1 if pixels.dtype.kind in "bf" and brightest <= 1 else 255
        if not 0 <= darkest <= brightest <= white:
            raise PictureError(
                "An array's values must be from 0 to 1, from 0 to 255, or uint16. "
                f"These are from {darkest:g} to {brightest:g}: pass the picture before it is normalised."
            )
        pixels = (pixels * np.float32(255 / white)).round().astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def _content(source: object) -> bytes:
    if isinstance(source, str | os.PathLike):
        check_file(Path(source))
        return Path(source).read_bytes()
    if isinstance(source, bytes | bytearray | memoryview):
        _check_bytes(len(source))
        return bytes(source)
    raise PictureError(
        f"A picture must be a path, a file's bytes, a PIL image or a NumPy array, not {type(source).__name__}. "
        "For several pictures, use explain_many."
    )


def _read(source: object) -> tuple[Image.Image, Metadata, ColourCodes | None]:
    content = _content(source)
    kind = recognise(content)
    with _failing_as(
        f"The picture is damaged or cut off, or it is a variant of {kind.name} that cannot be read. "
        "Download it again, or save it as an ordinary JPEG or PNG."
    ):
        parts = kind.split(content)
        del content
        picture, metadata = _decode(parts.stream, kind, parts.decoder_bytes_per_pixel)
        if parts.padded_stream and _decode(parts.padded_stream, kind, parts.decoder_bytes_per_pixel)[0] != picture:
            raise PictureError(_DAMAGED)
    return picture, metadata | parts.metadata, parts.colour_codes


def _decode(stream: bytes, kind: Format, bytes_per_pixel: float) -> tuple[Image.Image, Metadata]:
    with closing(Image.open(io.BytesIO(stream), formats=kind.decoders)) as opened:
        _check_size(*opened.size)
        if opened.width * opened.height * bytes_per_pixel > MAX_DECODER_BYTES:
            raise PictureError(
                f"The picture is too large: for this kind of {kind.name} the limit is "
                f"{int(MAX_DECODER_BYTES / bytes_per_pixel / 10**6)} megapixels. Shrink it, or save it as JPEG."
            )
        factor = _factor(opened)
        picture = _reduced_jpeg(opened, factor) if opened.format == "JPEG" else reduced(opened, factor)
        return picture, _metadata(opened)


def _reduced_jpeg(opened: Image.Image, factor: int) -> Image.Image:
    """libjpeg reduces by 2, 4 or 8 as it decodes, which saves time and memory."""
    size = math.ceil(opened.width / factor), math.ceil(opened.height / factor)
    opened.draft(None, (opened.width // factor, opened.height // factor))
    return opened.resize(size, Image.Resampling.HAMMING)


def _metadata(decoded: Image.Image) -> Metadata:
    if decoded.format == "TIFF":  # Pillow has turned it upright
        return {"icc_profile": decoded.info.get("icc_profile")}
    return decoded.info


def _factor(picture: Image.Image) -> int:
    return max(math.isqrt(picture.width * picture.height // WORKING_PIXELS), 1)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise _too_large()
    if not width * height:
        raise PictureError("The picture is empty.")


def _too_large() -> PictureError:
    return PictureError(
        f"The picture is too large: the limit is {MAX_PIXELS // 10**6} megapixels, and {MAX_SIDE:,} pixels a side."
    )


@contextmanager
def _failing_as(message: str) -> Iterator[None]:
    try:
        yield
    except PictureError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except PermissionError as error:
        raise PictureError("The file cannot be read: permission denied.") from error
    except Exception as error:  # each decoder has its own way to fail
        raise PictureError(message) from error
