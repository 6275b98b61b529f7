"""What the later stages learn from: out-of-fold readings, cut into a fitting and a validation part."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from ipcqa_core.interview import Reading

BELIEF_NOISE, ANSWER_NOISE = 1.0, 0.7
# Below this many pictures a class, readings are also mixed within their class.
FEW_PICTURES = 100


@dataclass(frozen=True)
class Pictures:
    reading: Reading
    labels: Tensor

    def __len__(self) -> int:
        return len(self.labels)

    def rows(self, index: Tensor) -> "Pictures":
        return Pictures(self.reading.rows(index), self.labels[index])

    @cached_property
    def _by_class(self) -> tuple[Tensor, Tensor, Tensor]:
        counts = self.labels.bincount()
        return self.labels.argsort(stable=True), counts.cumsum(dim=0) - counts, counts

    def _one_of_each(self, classes: Tensor) -> Tensor:
        order, starts, counts = self._by_class
        return order[starts[classes] + (torch.rand(len(classes)) * counts[classes]).long()]

    def draw(self, count: int) -> "Pictures":
        """Every class equally often: the sizes of a user's folders say nothing about what will be uploaded."""
        return self.rows(self._one_of_each(torch.randint(len(self._by_class[2]), (count,))))

    def draw_varied(self, count: int) -> "Pictures":
        """Near copies. CUB's 30 pictures a class show few of the possible histories."""
        drawn = self.draw(count)
        scores, strength = drawn.reading.scores, torch.rand(count, 1)
        if len(self) < FEW_PICTURES * len(self._by_class[2]):
            mixed = torch.rand_like(scores) < strength / 2
            scores = torch.where(mixed, self.reading.scores[self._one_of_each(drawn.labels)], scores)
        if self.reading.binary:
            scores = scores + ANSWER_NOISE * strength * torch.randn_like(scores)
        belief = drawn.reading.belief + BELIEF_NOISE * strength * torch.randn_like(drawn.reading.belief)
        return Pictures(replace(drawn.reading, scores=scores, belief=belief), drawn.labels)


@dataclass(frozen=True)
class Lesson:
    fitting: Pictures
    validation: Pictures  # sets temperatures and the hybrid's switch point
