"""The belief about the class, from both encoders. It steers our queriers, and gives no verdict."""

from dataclasses import dataclass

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

    def belief(self, features: Features) -> Tensor:
        """Calibrated class logits."""
        return F.linear(joined(features), self.weight, self.bias)
