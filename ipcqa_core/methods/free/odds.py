"""Every witness speaks in log odds."""

import math
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from ipcqa_core.vision.backbone import Backbone

CERTAIN = 4.0  # no witness counts for more
MAYBE = 0.15  # what may hold counts this much for each side


def bounded(odds: float) -> float:
    return max(-CERTAIN, min(odds, CERTAIN))


def odds_of(shares: Tensor, marks: Sequence[int | bool | None]) -> float:
    """That a claim holds, from each rival's share and whether it holds of that one."""
    weights = torch.tensor([(MAYBE, MAYBE) if mark is None else (bool(mark), not mark) for mark in marks]).float()
    yes, no = (shares @ weights + 1e-6).log().tolist()
    return yes - no


def beyond(amount: float, needed: float) -> float:
    """That a measured amount is enough."""
    return bounded(2 * math.log(max(amount, 1e-4) / needed))


@lru_cache(maxsize=1024)
def embedded(backbone: Backbone, texts: tuple[str, ...]) -> Tensor:
    """Rivals recur from question to question."""
    return backbone.embed_texts(texts)
