"""A picture, embedded once. Any model with the same backbone can explain it."""

from dataclasses import dataclass

from PIL import Image
from torch import Tensor

from ipcqa_core.vision.backbone import BackboneId
from ipcqa_core.vision.framing import Preview


@dataclass(frozen=True)
class Sight:
    name: str
    backbone: BackboneId
    square: Image.Image  # what the encoder saw
    embedding: Tensor  # (1, D)
    preview: Preview
