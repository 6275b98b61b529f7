"""From a file as people save it to upright sRGB pixels."""

import io
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pillow_heif
from PIL import Image

from ipcqa_core.errors import PictureError
from ipcqa_core.vision.formats.orientation import upright_turn
from ipcqa_core.vision.formats.parts import ColourCodes
from ipcqa_core.vision.formats.recognition import Format, recognise
from ipcqa_core.vision.pixels import reduced, srgb_on_white

MAX_BYTES = 50 * 2**20
MAX_PIXELS = 120_000_000
MAX_SIDE = 30_000
# Lowers the limit on pixels for the formats whose decoders hold several copies of them.
MAX_DECODER_BYTES = 900_000_000
# The working copy keeps at least this many, so that a small subject can be enlarged from it.
WORKING_PIXELS = 2_000_000

PictureSource = str | os.PathLike[str] | Image.Image
Metadata = dict[Any, Any]

pillow_heif.register_heif_opener()
# Pillow warns from 89 megapixels, which is within our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

_DAMAGED = "The picture is damaged or cut off. Save or download it again."


def load_picture(source: PictureSource) -> Image.Image:
    """An upright 8-bit sRGB copy without metadata, reduced by the largest whole factor that leaves 2 megapixels."""
    with _failing_as(_DAMAGED):
        if isinstance(source, Image.Image):
            _check_size(source)
            picture, metadata, codes = reduced(source, _factor(source)), _metadata(source), None
        else:
            picture, metadata, codes = _read(Path(source))
        picture = srgb_on_white(picture, metadata.get("icc_profile"), codes)
    if (turn := upright_turn(metadata)) is not None:
        picture = picture.transpose(turn)
    picture.info = {}
    return picture


def check_file(path: Path) -> None:
    if not path.is_file():
        raise PictureError("This is a folder, not a picture." if path.is_dir() else "The file does not exist.")
    size = path.stat().st_size
    if size == 0:
        raise PictureError("The file is empty.")
    if size > MAX_BYTES:
        raise PictureError(f"The file is too large: the limit is {MAX_BYTES // 2**20} MB.")


def _read(path: Path) -> tuple[Image.Image, Metadata, ColourCodes | None]:
    check_file(path)
    content = path.read_bytes()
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
        _check_size(opened)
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


def _check_size(picture: Image.Image) -> None:
    if picture.width * picture.height > MAX_PIXELS or max(picture.size) > MAX_SIDE:
        raise _too_large()
    if not picture.width * picture.height:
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
