"""Information Pursuit. It is blind: the next question depends on the answers so far alone."""

import torch
from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable


def entropy(yes: Tensor) -> Tensor:
    return -(yes * yes.log() + (1 - yes) * (1 - yes).log())


class InformationQuerier:
    """Information Pursuit: the question whose answer has most mutual information with the class."""

    def __init__(self, count: int, table: BayesTable) -> None:
        self.table = table
        self.noise = entropy(table.yes.T)  # (C, Q)
        self.evidence = torch.zeros(count, table.yes.shape[1])

    def posterior(self) -> Tensor:
        return self.evidence.softmax(dim=1)

    def merits(self) -> Tensor:
        posterior = self.posterior()
        return entropy(posterior @ self.table.yes.T) - posterior @ self.noise

    def observe(self, question: Tensor, value: Tensor) -> None:
        self.evidence += self.table.likelihoods(question, value).log()
