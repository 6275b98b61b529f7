"""From decoded pixels of any mode to a smaller sRGB copy."""

import io
import math

import numpy as np
from PIL import Image, ImageCms

from ipcqa_core.vision.formats.parts import ColourCodes
from ipcqa_core.vision.hdr import HLG, PQ, tone_map

_BAND_PIXELS = 2**20


def reduced(picture: Image.Image, factor: int) -> Image.Image:
    """An 8-bit copy, made band by band: converting the whole would take several times its memory."""
    picture.load()  # which may change its size and mode
    white = _white(picture)
    rows = factor * math.ceil(_BAND_PIXELS / (picture.width * factor))

    def band(top: int) -> Image.Image:
        cut = picture.crop((0, top, picture.width, min(top + rows, picture.height)))
        return (_plain_mode(cut) if white is None else _eight_bit(cut, white)).reduce(factor)

    first = band(0)
    result = Image.new(first.mode, (first.width, math.ceil(picture.height / factor)))
    result.paste(first)
    for top in range(rows, picture.height, rows):
        result.paste(band(top), (0, top // factor))
    return result


def srgb_on_white(picture: Image.Image, profile: object, codes: ColourCodes | None) -> Image.Image:
    alpha = None
    if picture.has_transparency_data:
        alpha = picture.getchannel("A")
        picture = picture.convert(picture.mode.removesuffix("A"))
    if codes and codes.transfer in (PQ, HLG):
        picture = tone_map(picture, codes)
    elif profile and isinstance(profile, bytes):
        try:
            target = ImageCms.createProfile("sRGB")
            picture = ImageCms.profileToProfile(picture, io.BytesIO(profile), target, outputMode="RGB") or picture
        except ImageCms.PyCMSError:
            pass  # viewers, too, ignore a profile that is broken or made for other channels
    if picture.mode != "RGB":
        picture = picture.convert("RGB")
    return picture if alpha is None else Image.composite(picture, Image.new("RGB", picture.size, "white"), alpha)


def _white(picture: Image.Image) -> float | None:
    """The value of white in a deep grey picture. 32-bit modes do not say what it is."""
    if picture.mode.startswith("I;16"):
        return 65535
    if picture.mode not in ("I", "F"):
        return None
    brightest = float(np.max(picture.getextrema()))
    return next((white for white in (1, 255, 65535) if brightest <= white), brightest)


def _eight_bit(picture: Image.Image, white: float) -> Image.Image:
    """Pillow's own conversion clips deep greys to white."""
    values = np.array(picture, dtype=np.float32)
    if "transparency" in picture.info:
        values[values == picture.info["transparency"]] = white
    return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))


def _plain_mode(picture: Image.Image) -> Image.Image:
    if picture.has_transparency_data:
        mode = "LA" if picture.mode in ("L", "LA", "La") else "RGBA"
    else:
        mode = {"1": "L", "L": "L", "CMYK": "CMYK"}.get(picture.mode, "RGB")
    return picture if picture.mode == mode else picture.convert(mode)
