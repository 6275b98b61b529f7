"""What a querier is, and the one loop that every method runs: ask, answer, repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from ipcqa_core.classifiers.history import History
from ipcqa_core.queriers.pursuit import best


@dataclass(frozen=True)
class Observation:
    """What was made of a batch of pictures before any question is chosen."""

    embeddings: Tensor  # (B, D)
    scores: Tensor  # (B, Q): the log odds of Yes (0 for "can't tell"), or a continuous answer
    binary: bool
    belief: Tensor  # (B, C): a probe's class logits. Of the queriers, only that of `evidence` reads them.

    def __len__(self) -> int:
        return len(self.embeddings)

    @property
    def answers(self) -> Tensor:
        return self.scores.sign() if self.binary else self.scores

    def rows(self, index: Tensor | slice) -> "Observation":
        return Observation(self.embeddings[index], self.scores[index], self.binary, self.belief[index])

    def overruled(self, question: Tensor, value: Tensor) -> Tensor:
        """The value where it is not the answerer's, else 0. Shape (B,)."""
        return value * (value * self.scores.gather(1, question[:, None])[:, 0] <= 0)


class Querier(Protocol):
    """The state of one batch of explanations."""

    def merits(self) -> Tensor:
        """How good each question would be to ask next, (B, Q)."""

    def observe(self, question: Tensor, value: Tensor) -> None:
        """Take in one answered question per picture, both (B,)."""


@dataclass
class Ranking:
    """A querier whose order is fixed from the start."""

    order: Tensor  # (B, Q)

    def merits(self) -> Tensor:
        return self.order

    def observe(self, question: Tensor, value: Tensor) -> None:
        """No answer changes it."""


# Someone who can overrule the answerer: (step, questions, the answerer's values) -> the values that count.
Overrule = Callable[[int, Tensor, Tensor], Tensor]


def ask_questions(
    querier: Querier, answers: Tensor, length: int, opening: History | None = None, overrule: Overrule | None = None
) -> History:
    """Play `length` steps, the first ones as `opening` has them. `answers` is (B, Q)."""
    questions, values = torch.empty(len(answers), length, dtype=torch.long), torch.empty(len(answers), length)
    for step in range(length):
        if opening is not None and step < opening.questions.shape[1]:
            question, value = opening.questions[:, step], opening.values[:, step]
        else:
            question = best(querier.merits().scatter(1, questions[:, :step], -torch.inf))
            value = answers.gather(1, question[:, None])[:, 0]
            if overrule is not None:
                value = overrule(step, question, value)
        questions[:, step], values[:, step] = question, value
        querier.observe(question, value)
    return History(questions, values)
