"""A concept bottleneck's linear classifier. It reads every concept at once, not a history."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ipcqa_core.support.stored import Network, Tensors


class Bottleneck(Network):
    stored_as = torch.float32
    centre: Tensor  # (Q,): each concept's mean probability

    def __init__(self, centre: Tensor, classes: int) -> None:
        super().__init__()
        self.register_buffer("centre", centre)
        self.weight = nn.Parameter(torch.zeros(classes, len(centre)))
        self.bias = nn.Parameter(torch.zeros(classes))

    @classmethod
    def arguments(cls, stored: Tensors) -> tuple[Tensor, int]:
        return stored["centre"], len(stored["bias"])

    def forward(self, concepts: Tensor) -> Tensor:
        return F.linear(concepts - self.centre, self.weight, self.bias)

    def contributions(self, concepts: Tensor) -> Tensor:
        """What each concept adds to the winning class's logit, (B, Q)."""
        return (concepts - self.centre) * self.weight[self(concepts).argmax(dim=1)]
