"""V-IP, which is blind to the picture, and the hybrid that hands over to it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ipcqa_core.classifiers.history import Encoding, History
from ipcqa_core.classifiers.networks import Mlp
from ipcqa_core.queriers.base import Querier
from ipcqa_core.support.stored import Network, Tensors

HIDDEN = 384


class QuerierNetwork(Network):
    """Reads the answers so far through its classifier: what is still open matters more than what was asked."""

    opening: Tensor  # (): how many questions another querier asks first

    def __init__(self, classes: int, questions: int) -> None:
        super().__init__()
        self.register_buffer("opening", torch.zeros(()))
        self.layers = nn.Sequential(nn.Linear(classes, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, questions))

    @classmethod
    def arguments(cls, stored: Tensors) -> tuple[int, int]:
        return stored["layers.0.weight"].shape[1], len(stored["layers.2.bias"])

    def forward(self, summed: Tensor, classifier: Mlp) -> Tensor:
        """The merits, (B, Q), from the classifier's first layer."""
        with torch.no_grad():
            open_classes = (classifier.head(summed) / 2).softmax(dim=1)
        return self.layers(F.normalize(open_classes) * open_classes.shape[1] ** 0.5)


class VariationalQuerier:
    """V-IP: a network that was trained to ask what helps its classifier most."""

    def __init__(self, count: int, network: QuerierNetwork, classifier: Mlp) -> None:
        self.network, self.classifier = network, classifier
        self.summed = classifier.bias.repeat(count, 1)

    def merits(self) -> Tensor:
        return self.network(self.summed, self.classifier)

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
