"""From question-answer pairs, and nothing else, to class probabilities after every step."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.history import Encoding, History
from ipcqa_core.part import Network, Part


@dataclass(eq=False)
class Classifier(Part):
    temperatures: Tensor  # one for each number of answers, from none to the longest explanation

    def logits(self, history: History) -> Tensor:
        """Shape (B, T, C): after each step."""
        raise NotImplementedError

    def probabilities(self, history: History) -> Tensor:
        answered = (history.values != 0).cumsum(dim=1).clamp_max(len(self.temperatures) - 1)
        return (self.logits(history) / self.temperatures[answered][..., None]).softmax(dim=-1)


@dataclass(eq=False)
class Logistic(Classifier, Network):
    encoding: Tensor  # (): an `Encoding`
    inputs: Tensor  # (Q, 2, outputs)
    bias: Tensor

    def head(self, summed: Tensor, dropout: float = 0.0) -> Tensor:
        return summed

    def logits(self, history: History) -> Tensor:
        slots = Encoding(int(self.encoding)).slots(history.values)  # (B, T, 2)
        first, second = self.inputs[history.questions].unbind(dim=2)
        return self.head((first * slots[..., :1] + second * slots[..., 1:]).cumsum(dim=1) + self.bias)

    def forward(self, features: Tensor, dropout: float = 0.0) -> Tensor:
        """The last step's logits from `Encoding.features`, through which training takes gradients."""
        return self.head(features.flatten(1) @ self.inputs.flatten(0, 1) + self.bias, dropout)


@dataclass(eq=False)
class Mlp(Logistic):
    out: Tensor  # (C, H)
    out_bias: Tensor

    def head(self, summed: Tensor, dropout: float = 0.0) -> Tensor:
        return F.linear(F.dropout(summed.relu(), dropout), self.out, self.out_bias)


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
