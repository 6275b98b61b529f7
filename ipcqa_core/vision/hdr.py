"""HDR pictures (PQ and HLG, ITU-R BT.2100) as an ordinary screen shows them."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ipcqa_core.errors import PictureError
from ipcqa_core.vision.formats.parts import ColourCodes

Values = NDArray[np.floating]

PQ, HLG = 16, 18
_WHITE_NITS = 203  # a white sheet of paper, by ITU-R BT.2408
_HLG_PEAK_NITS = 1000
_KNEE = 0.6  # light above this share of white is compressed to make room for highlights
_SRGB_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
_FROM_BT2020 = [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
_FROM_P3 = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]
_FROM_SRGB = [[1.0, 0, 0], [0, 1, 0], [0, 0, 1]]
_TO_SRGB = {1: _FROM_SRGB, 2: _FROM_BT2020, 9: _FROM_BT2020, 12: _FROM_P3}  # 2 is "unspecified"


def tone_map(picture: Image.Image, codes: ColourCodes) -> Image.Image:
    if codes.primaries not in _TO_SRGB:
        raise PictureError("This HDR picture has unusual primary colours. Export it as an ordinary (SDR) JPEG.")
    levels = np.arange(256, dtype=np.float32)
    signal = levels / 255 if codes.full_range else ((levels - 16) / 219).clip(0, 1)
    table = _pq_nits(signal) / _WHITE_NITS if codes.transfer == PQ else _hlg_scene_light(signal)
    light = table[np.asarray(picture.convert("RGB"))] @ np.array(_TO_SRGB[codes.primaries], np.float32).T
    if codes.transfer == HLG:
        light *= ((light @ _SRGB_LUMINANCE).clip(0) ** 0.2 * (_HLG_PEAK_NITS / _WHITE_NITS))[..., None]
    _compress_highlights(light)
    light = light.clip(0, 1, out=light)
    encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * encoded).round().astype(np.uint8))


def _pq_nits(signal: Values) -> Values:
    power = signal ** (1 / 78.84375)
    return 10_000 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)


def _hlg_scene_light(signal: Values) -> Values:
    return np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)


def _compress_highlights(light: Values) -> None:
    """Brings the picture's peak down to white and keeps hues. A picture without highlights stays as it is."""
    brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(_KNEE)
    peak = max(float(brightest.max()), 1)
    excess = brightest - _KNEE
    compressed = _KNEE + excess / (1 + excess * (1 / (1 - _KNEE) - 1 / (peak - _KNEE)))
    light *= (compressed / brightest)[..., None]
