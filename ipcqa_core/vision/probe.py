"""A black box that names the class from both encoders: the hunch of `evidence`, and the default's second opinion."""

from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.support.stored import Statistics
from ipcqa_core.vision.focus import Features


def joined(features: Features) -> Tensor:
    """The class token, the subject's pooled patches and CLIP's embedding, each of unit length."""
    assert features.regions is not None
    tokens = (features.regions.summary, features.regions.tokens[:, 0])
    return torch.cat([*(F.normalize(token.float()) for token in tokens), features.embeddings], dim=1)


@dataclass(eq=False)
class Probe(Statistics):
    weight: Tensor  # (C, width of `joined`)
    bias: Tensor
    centres: Tensor = field(default_factory=lambda: torch.empty(0))  # (C, width): unit means of the class tokens

    def belief(self, features: Features) -> Tensor:
        """Calibrated class logits."""
        return F.linear(joined(features), self.weight, self.bias)

    def likeness(self, summary: Tensor) -> Tensor:
        """A class token's cosine to the nearest class, (B,)."""
        return (F.normalize(summary.float()) @ self.centres.T).amax(dim=1)
