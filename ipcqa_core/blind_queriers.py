"""Queriers that never see the picture: the next question depends on the answers so far alone."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.classifiers import BayesTable, Mlp
from ipcqa_core.history import Encoding, History
from ipcqa_core.interview import Querier
from ipcqa_core.part import Network


def _entropy(yes: Tensor) -> Tensor:
    return -(yes * yes.log() + (1 - yes) * (1 - yes).log())


class InformationQuerier:
    """Information Pursuit: the question whose answer has most mutual information with the class."""

    def __init__(self, count: int, table: BayesTable) -> None:
        self.table = table
        self.noise = _entropy(table.yes.T)  # (C, Q)
        self.evidence = torch.zeros(count, table.yes.shape[1])

    def posterior(self) -> Tensor:
        return self.evidence.softmax(dim=1)

    def merits(self) -> Tensor:
        posterior = self.posterior()
        return _entropy(posterior @ self.table.yes.T) - posterior @ self.noise

    def observe(self, question: Tensor, value: Tensor) -> None:
        self.evidence += self.table.likelihoods(question, value).log()


@dataclass(eq=False)
class QuerierNetwork(Network):
    """Reads the answers so far through its classifier: what is still open matters more than what was asked."""

    opening: Tensor  # (): how many questions another querier asks first
    posterior_in: Tensor  # (H, C)
    bias: Tensor
    out: Tensor  # (Q, H)
    out_bias: Tensor

    def merits(self, summed: Tensor, classifier: Mlp) -> Tensor:
        """Shape (B, Q), from the classifier's first layer."""
        with torch.no_grad():
            open_classes = (classifier.head(summed) / 2).softmax(dim=1)
            open_classes = F.normalize(open_classes) * open_classes.shape[1] ** 0.5
        hidden = F.linear(open_classes, self.posterior_in, self.bias)
        return F.linear(hidden.relu(), self.out, self.out_bias)


class VariationalQuerier:
    """V-IP: a network that was trained to ask what helps its classifier most."""

    def __init__(self, count: int, network: QuerierNetwork, classifier: Mlp) -> None:
        self.network, self.classifier = network, classifier
        self.summed = classifier.bias.repeat(count, 1)

    def merits(self) -> Tensor:
        return self.network.merits(self.summed, self.classifier)

    def observe(self, question: Tensor, value: Tensor) -> None:
        answer = History(question[:, None], value[:, None])
        self.summed += Encoding(int(self.classifier.encoding)).summed(answer, self.classifier.inputs)


class Relay:
    """One querier for the first `opening` steps, then another, which has listened from the start."""

    def __init__(self, first: Querier, second: Querier, opening: int) -> None:
        self.first, self.second, self.left = first, second, opening

    def merits(self) -> Tensor:
        return (self.first if self.left > 0 else self.second).merits()

    def observe(self, question: Tensor, value: Tensor) -> None:
        if self.left > 0:
            self.first.observe(question, value)
        self.second.observe(question, value)
        self.left -= 1
