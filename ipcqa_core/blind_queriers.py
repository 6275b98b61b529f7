"""Queriers that never see the picture: the next question depends on the answers so far alone."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.classifiers import BayesTable
from ipcqa_core.history import Encoding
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

    def merits(self) -> Tensor:
        posterior = self.evidence.softmax(dim=1)
        return _entropy(posterior @ self.table.yes.T) - posterior @ self.noise

    def observe(self, question: Tensor, value: Tensor) -> None:
        self.evidence += self.table.likelihoods(question, value).log()


@dataclass(eq=False)
class QuerierNetwork(Network):
    encoding: Tensor  # (): an `Encoding`
    opening: Tensor  # (): how many questions another querier asks first
    inputs: Tensor  # (Q, 2, H)
    bias: Tensor
    middle: Tensor  # (H, H)
    middle_bias: Tensor
    out: Tensor  # (Q, H)
    out_bias: Tensor

    def head(self, summed: Tensor) -> Tensor:
        hidden = F.linear(F.layer_norm(summed, summed.shape[-1:]).relu(), self.middle, self.middle_bias)
        return F.linear(F.layer_norm(hidden, hidden.shape[-1:]).relu(), self.out, self.out_bias)

    def forward(self, features: Tensor) -> Tensor:
        """Merits (B, Q) from `Encoding.features`."""
        return self.head(features.flatten(1) @ self.inputs.flatten(0, 1) + self.bias)


class VariationalQuerier:
    """V-IP: a network that was trained to ask what helps its classifier most."""

    def __init__(self, count: int, network: QuerierNetwork) -> None:
        self.network = network
        self.summed = network.bias.repeat(count, 1)

    def merits(self) -> Tensor:
        return self.network.head(self.summed).float()

    def observe(self, question: Tensor, value: Tensor) -> None:
        slots = Encoding(int(self.network.encoding)).slots(value)
        self.summed += (self.network.inputs[question] * slots[..., None]).sum(dim=1)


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
