"""What the later stages learn from: out-of-fold observations, cut into a fitting and a validation part."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from ipcqa_core.queriers.base import Observation

BELIEF_NOISE, ANSWER_NOISE = 1.0, 0.7
# Below this many pictures a class, observations are also mixed within their class.
FEW_PICTURES = 100


@dataclass(frozen=True)
class Samples:
    seen: Observation
    labels: Tensor

    def __len__(self) -> int:
        return len(self.labels)

    def rows(self, index: Tensor) -> "Samples":
        return Samples(self.seen.rows(index), self.labels[index])

    @cached_property
    def _by_class(self) -> tuple[Tensor, Tensor, Tensor]:
        counts = self.labels.bincount()
        return self.labels.argsort(stable=True), counts.cumsum(dim=0) - counts, counts

    def _one_of_each(self, classes: Tensor) -> Tensor:
        order, starts, counts = self._by_class
        return order[starts[classes] + (torch.rand(len(classes)) * counts[classes]).long()]

    def draw(self, count: int) -> "Samples":
        """Every class equally often: the sizes of a user's folders say nothing about what will be uploaded."""
        return self.rows(self._one_of_each(torch.randint(len(self._by_class[2]), (count,))))

    def draw_varied(self, count: int) -> "Samples":
        """Near copies. CUB's 30 pictures a class show few of the possible histories."""
        drawn = self.draw(count)
        scores, strength = drawn.seen.scores, torch.rand(count, 1)
        if len(self) < FEW_PICTURES * len(self._by_class[2]):
            mixed = torch.rand_like(scores) < strength / 2
            scores = torch.where(mixed, self.seen.scores[self._one_of_each(drawn.labels)], scores)
        if self.seen.binary:
            scores = scores + ANSWER_NOISE * strength * torch.randn_like(scores) * (scores != 0)
        belief = drawn.seen.belief + BELIEF_NOISE * strength * torch.randn_like(drawn.seen.belief)
        return Samples(replace(drawn.seen, scores=scores, belief=belief), drawn.labels)


@dataclass(frozen=True)
class SampleSplit:
    fitting: Samples
    validation: Samples  # sets temperatures and the hybrid's switch point
