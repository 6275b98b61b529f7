"""The colours in each patch. DINOv2 was trained to ignore colour, and sees yellow in a grey photo."""

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ipcqa_core.support.names import words

HUES, TONES, GREYS = 24, 3, 6  # a hue is dark, pale or vivid
BINS = HUES * TONES + GREYS
LEAST_CHROMA, LEAST_SATURATION = 10, 30  # of 255; below either, a pixel is grey
DARK, VIVID = 100, 115
# Degrees on the colour wheel, generous enough for shade and evening light.
_BROWN, _YELLOW, _PURPLE = (345, 60), (30, 75), (240, 330)
HUE_WORDS = {
    **{"red": (330, 30), "orange": (0, 45), "green": (60, 195), "blue": (180, 270), "pink": (300, 30)},
    **{"olive": (30, 105), "rosy": (300, 30), "reddish": (330, 45), "purple": _PURPLE, "violet": _PURPLE},
    **dict.fromkeys(("yellow", "yellowish", "golden"), _YELLOW),
    **dict.fromkeys(("brown", "buff", "chestnut", "rufous", "rusty", "sandy", "tan"), _BROWN),
}


def patch_colours(pixels: np.ndarray, side: int) -> Tensor:
    """From (H, W, 3) bytes to each patch's share of pixels in each bin, (patches, BINS)."""
    hue, saturation, value = np.array(Image.fromarray(pixels[::2, ::2]).convert("HSV"), np.int32).transpose(2, 0, 1)
    tone = np.where(value < DARK, 0, 1 + (saturation >= VIVID))
    coloured = (saturation >= LEAST_SATURATION) & (saturation * value >= 255 * LEAST_CHROMA)
    bins = np.where(coloured, hue * HUES // 256 * TONES + tone, HUES * TONES + value * GREYS // 256)
    rows, columns = (np.arange(extent) // (side // 2) for extent in bins.shape)
    patch = rows[:, None] * (columns[-1] + 1) + columns
    counts = np.bincount((patch * BINS + bins).ravel(), minlength=(patch[-1, -1] + 1) * BINS)
    return torch.from_numpy(counts.reshape(-1, BINS) / (side // 2) ** 2).float()


def hue_bins(question: str) -> Tensor:
    """The bins of every hue that a question names, (BINS,)."""
    centres, named = (torch.arange(HUES) + 0.5) * 360 / HUES, torch.zeros(HUES, dtype=torch.bool)
    for start, end in (HUE_WORDS[word] for word in words(question) if word in HUE_WORDS):
        named |= (centres - start) % 360 < (end - start) % 360
    return F.pad(named.repeat_interleave(TONES).float(), (0, GREYS))
