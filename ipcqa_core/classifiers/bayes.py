"""Bayes' rule over a readable table. A question without its answer says nothing."""

from functools import cached_property

import torch
from torch import Tensor

from ipcqa_core.classifiers.base import Classifier
from ipcqa_core.classifiers.history import History
from ipcqa_core.support.stored import Tensors


def chance_of(answers: Tensor, yes: Tensor) -> Tensor:
    """From P(Yes) to the probability of each answer. One half for "can't tell"."""
    return 0.5 + answers * (yes - 0.5)


class BayesTable(Classifier):
    stored_as, adds_up = torch.float32, True
    yes: Tensor  # (Q, C): P(Yes | class), never 0 or 1, so that no single answer rules a class out

    def __init__(self, yes: Tensor, calibration: Tensor | None = None) -> None:
        super().__init__(calibration)
        self.register_buffer("yes", yes)

    @classmethod
    def arguments(cls, stored: Tensors) -> tuple[Tensor, Tensor]:
        return stored["yes"], stored["calibration"]

    @cached_property
    def log_yes(self) -> Tensor:
        return self.yes.log()

    @cached_property
    def log_no(self) -> Tensor:
        return (1 - self.yes).log()

    def likelihoods(self, questions: Tensor, values: Tensor) -> Tensor:
        """P(answer | class), shape (..., C). One half for a skipped question."""
        return chance_of(values[..., None], self.yes[questions])

    def forward(self, history: History) -> Tensor:
        return self.likelihoods(history.questions, history.values).log().cumsum(dim=1)

    def without_answers(self, history: History) -> Tensor:
        return self(History(history.questions, torch.zeros_like(history.values)))[:, -1]
