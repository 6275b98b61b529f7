"""Logistic regression and the MLP, on one input per question and kind of answer."""

import torch
from torch import Tensor, nn

from ipcqa_core.classifiers.base import Classifier
from ipcqa_core.classifiers.history import NO, YES, Encoding, History
from ipcqa_core.support.stored import Tensors

HIDDEN = 512


class Logistic(Classifier):
    encoding: Tensor  # (): an `Encoding`

    def __init__(self, encoding: Encoding, questions: int, outputs: int, calibration: Tensor | None = None) -> None:
        super().__init__(calibration)
        self.register_buffer("encoding", torch.tensor(float(encoding)))
        self.inputs = nn.Parameter(torch.zeros(questions, 2, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.head: nn.Module = nn.Identity()

    @classmethod
    def arguments(cls, stored: Tensors) -> tuple[Encoding, int, int, Tensor]:
        classes = len(stored.get("head.1.bias", stored["bias"]))
        return Encoding(int(stored["encoding"])), len(stored["inputs"]), classes, stored["calibration"]

    def forward(self, history: History) -> Tensor:
        slots = Encoding(int(self.encoding)).slots(history.values)  # (B, T, 2)
        first, second = self.inputs[history.questions].unbind(dim=2)
        return self.head((first * slots[..., :1] + second * slots[..., 1:]).cumsum(dim=1) + self.bias)

    def summed(self, history: History) -> Tensor:
        """The last step's input to `head`, without the earlier steps' work."""
        return Encoding(int(self.encoding)).summed(history, self.inputs) + self.bias

    def without_answers(self, history: History) -> Tensor:
        yes, no = (self.summed(History(history.questions, sign * history.values.abs())) for sign in (YES, NO))
        return self.head((yes + no) / 2)


class Mlp(Logistic):
    def __init__(self, encoding: Encoding, questions: int, classes: int, calibration: Tensor | None = None) -> None:
        super().__init__(encoding, questions, HIDDEN, calibration)
        nn.init.uniform_(self.inputs, -0.1, 0.1)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(HIDDEN, classes))
