"""A model: its card and its weights."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from ipcqa_core.models.card import MARKS, Card
from ipcqa_core.models.weights import MethodWeights, Weights

# P(Yes | class) for someone who holds only the question table.
READER_ODDS = {MARKS["yes"]: 0.9, MARKS["sometimes"]: 0.5, MARKS["no"]: 0.05}


def written_odds(card: Card) -> Tensor:
    """The question table as `READER_ODDS`, (Q, C)."""
    return torch.tensor([[READER_ODDS[mark] for mark in row] for row in card.table]).T.contiguous()


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    card: Card
    weights: Weights

    @cached_property
    def written_odds(self) -> Tensor:
        return written_odds(self.card)

    @cached_property
    def groups(self) -> dict[str, list[int]]:
        """The classes in each group of species."""
        groups: dict[str, list[int]] = {}
        for number, class_id in enumerate(self.card.class_ids):
            if species := self.card.species.get(class_id):
                groups.setdefault(species.group, []).append(number)
        return groups

    def with_weights(self, **changes: Any) -> "Model":
        return replace(self, weights=replace(self.weights, **changes))

    def with_method(self, name: str, own: MethodWeights) -> "Model":
        return self.with_weights(methods={**self.weights.methods, name: own})
