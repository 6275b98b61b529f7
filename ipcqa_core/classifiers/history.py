"""Question-answer pairs: all that a classifier, or a querier that is blind to the picture, may see."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

YES, NO, SKIPPED = 1.0, -1.0, 0.0


@dataclass(frozen=True)
class History:
    questions: Tensor  # (B, T), indices
    values: Tensor  # (B, T): YES, NO or SKIPPED, or a continuous score
    # (B, T): rows that a person added. They weigh as the model's do, and leave its temperature as it is.
    added: Tensor | None = None

    def __len__(self) -> int:
        return len(self.questions)

    def rows(self, index: Tensor | slice) -> "History":
        return History(self.questions[index], self.values[index], None if self.added is None else self.added[index])

    def first(self, length: int) -> "History":
        return History(self.questions[:, :length], self.values[:, :length])

    @classmethod
    def joined(cls, histories: Sequence["History"]) -> Self:
        return cls(torch.cat([h.questions for h in histories]), torch.cat([h.values for h in histories]))


def value_of(answer: bool | None) -> float:
    return SKIPPED if answer is None else YES if answer else NO


def answer_of(value: float) -> bool | None:
    return value > 0 if value else None


class Encoding(IntEnum):
    """The two numbers that a classifier reads for each asked question. Both are 0 for the others."""

    YES_NO = 0
    SCORE_AND_ASKED = 1
    SCORE = 2

    def slots(self, values: Tensor) -> Tensor:
        """Shape (..., 2)."""
        if self is Encoding.YES_NO:
            return torch.stack([values > 0, values < 0], dim=-1).float()
        asked = (values != 0) & (self is Encoding.SCORE_AND_ASKED)
        return torch.stack([values, asked.float()], dim=-1)

    def summed(self, history: History, inputs: Tensor) -> Tensor:
        """A first layer, (Q, 2, H), applied to whole histories. Shape (B, H)."""
        slots = self.slots(history.values)
        used = slots != 0
        rows = (2 * history.questions[..., None] + torch.arange(2))[used]
        counts = used.sum(dim=(1, 2))
        starts = counts.cumsum(dim=0) - counts
        return F.embedding_bag(rows, inputs.flatten(0, 1), starts, mode="sum", per_sample_weights=slots[used])
