"""What every bird has. CLIP's scores are centred on pictures of birds, so such a part never stands out."""

import re
from functools import cache

import torch
from torch import Tensor

from ipcqa_assets import OUTSIDERS
from ipcqa_core.models.model import Model
from ipcqa_core.vision.recogniser import CLIP_SCALE

_PART = re.compile(
    r"((an?|the|any|two) )?(bird|animal|feather|plumage|body|head|neck|eye|beak|bill|wing|tail|leg|foot|feet)s?"
)
IN_VIEW = 0.85  # assumed, not measured: the part may be hidden or cut off


def is_common_part(model: Model, trait: str) -> bool:
    return model.card.subject == "a bird" and bool(_PART.fullmatch(trait))


@cache
def _other_things() -> frozenset[str]:
    return frozenset((OUTSIDERS / "things.txt").read_text("utf-8").splitlines()) - {"bird"}


def common_part_logit(model: Model, embedding: Tensor) -> Tensor:
    """From CLIP's belief that the picture shows a bird of any species."""
    recogniser = model.weights.recogniser
    shares = (CLIP_SCALE * torch.cat([recogniser.names, recogniser.outsiders]) @ embedding[0]).softmax(dim=0)
    is_bird = [True] * len(recogniser.names) + [word not in _other_things() for word in model.card.outsiders]
    return (IN_VIEW * shares[torch.tensor(is_bird)].sum()).logit(1e-3)
