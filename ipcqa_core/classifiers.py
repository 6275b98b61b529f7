"""From question-answer pairs, and nothing else, to class probabilities after every step."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.history import Encoding, History
from ipcqa_core.part import Network, Part


def uncalibrated(temperature: float = 1.0) -> Tensor:
    return torch.tensor([[temperature, 0.0]])


@dataclass(eq=False)
class Classifier(Part):
    # A row for each number of answers, from none: a temperature, and the share of probability that is
    # spread over all classes because the answers themselves may mislead. Neither changes the ranking.
    calibration: Tensor

    def logits(self, history: History) -> Tensor:
        """Shape (B, T, C): after each step."""
        raise NotImplementedError

    def probabilities(self, history: History) -> Tensor:
        answered = (history.values != 0).cumsum(dim=1).clamp_max(len(self.calibration) - 1)
        temperature, doubt = self.calibration[answered].split(1, dim=-1)
        sharp = (self.logits(history) / temperature).softmax(dim=-1)
        return (1 - doubt) * sharp + doubt / sharp.shape[-1]


@dataclass(eq=False)
class Logistic(Classifier, Network):
    encoding: Tensor  # (): an `Encoding`
    inputs: Tensor  # (Q, 2, outputs)
    bias: Tensor

    def head(self, summed: Tensor) -> Tensor:
        return summed

    def logits(self, history: History) -> Tensor:
        slots = Encoding(int(self.encoding)).slots(history.values)  # (B, T, 2)
        first, second = self.inputs[history.questions].unbind(dim=2)
        return self.head((first * slots[..., :1] + second * slots[..., 1:]).cumsum(dim=1) + self.bias)

    def summed(self, history: History) -> Tensor:
        """The last step's input to `head`, without the earlier steps' work."""
        return Encoding(int(self.encoding)).summed(history, self.inputs) + self.bias


@dataclass(eq=False)
class Mlp(Logistic):
    out: Tensor  # (C, H)
    out_bias: Tensor

    def head(self, summed: Tensor) -> Tensor:
        return F.linear(summed.relu(), self.out, self.out_bias)


@dataclass(eq=False)
class BayesTable(Classifier):
    """Bayes' rule over a readable table. A question without its answer says nothing."""

    yes: Tensor  # (Q, C): P(Yes | class), never 0 or 1, so that no single answer rules a class out

    def likelihoods(self, questions: Tensor, values: Tensor) -> Tensor:
        """P(answer | class), shape (..., C). One half for a skipped question."""
        return 0.5 + values[..., None] * (self.yes[questions] - 0.5)

    def logits(self, history: History) -> Tensor:
        return self.likelihoods(history.questions, history.values).log().cumsum(dim=1)


@dataclass(eq=False)
class Bottleneck(Part):
    """A concept bottleneck's linear classifier. It reads every concept at once, not a history."""

    centre: Tensor  # (Q,): each concept's mean probability
    weight: Tensor  # (C, Q)
    bias: Tensor

    def logits(self, concepts: Tensor) -> Tensor:
        return F.linear(concepts - self.centre, self.weight, self.bias)

    def contributions(self, concepts: Tensor) -> Tensor:
        """What each concept adds to the winning class's logit, (B, Q)."""
        return (concepts - self.centre) * self.weight[self.logits(concepts).argmax(dim=1)]
