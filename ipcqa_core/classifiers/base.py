"""What all classifiers share: a verdict after every step, and a confidence that means what it says."""

from typing import ClassVar

import torch
from torch import Tensor

from ipcqa_core.classifiers.history import History
from ipcqa_core.support.stored import Network


def uncalibrated(temperature: float = 1.0) -> Tensor:
    return torch.tensor([[temperature, 0.0]])


class Classifier(Network):
    # A row for each number of answers, from none: a temperature, and the share of probability that is
    # spread over all classes because the answers themselves may mislead. Neither changes the ranking.
    calibration: Tensor
    adds_up: ClassVar[bool] = False  # each row has a weight of its own

    def __init__(self, calibration: Tensor | None) -> None:
        super().__init__()
        self.register_buffer("calibration", uncalibrated() if calibration is None else calibration)

    def forward(self, history: History) -> Tensor:
        """Class logits after each step, (B, T, C)."""
        raise NotImplementedError

    def calibration_of(self, history: History) -> Tensor:
        """The temperature and the doubt after each step, (B, T, 2)."""
        counted = history.values != 0 if history.added is None else (history.values != 0) & ~history.added
        return self.calibration[counted.cumsum(dim=1).clamp_max(len(self.calibration) - 1)]

    def probabilities(self, history: History) -> Tensor:
        temperature, doubt = self.calibration_of(history).split(1, dim=-1)
        sharp = (self(history) / temperature).softmax(dim=-1)
        return (1 - doubt) * sharp + doubt / sharp.shape[-1]

    def without_answers(self, history: History) -> Tensor:
        """The last logits, (B, C), if it saw which questions were asked, and each answer as half Yes, half No."""
        raise NotImplementedError
