"""Variational Information Pursuit: a querier and a classifier, trained together through a hard choice."""

from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.classifiers.history import Encoding, History
from ipcqa_core.classifiers.networks import Mlp
from ipcqa_core.queriers.base import Ranking, ask_questions
from ipcqa_core.queriers.pursuit import best
from ipcqa_core.queriers.variational import QuerierNetwork, VariationalQuerier
from ipcqa_train.fit.histories import cut
from ipcqa_train.fit.optimiser import minimise

STEPS, DECAY = 600, 0.05
QUERIER_RATE, CLASSIFIER_RATE = 6e-3, 1e-3
RANDOM_SHARE = 0.15  # of the steps use random histories; the rest use the querier's own
HISTORIES, PREFIXES, REUSE = 256, 2, 5  # a history costs 20 passes of the querier, so each is used several times
ENTROPY = 0.07
UNIT = 4.0  # nats per unit of activation: puts the table on the scale of the other weights
HOT, COLD = 1.0, 0.2  # the softmax temperature behind the straight-through choice

# count -> answers (count, Q), classes, and the history that another querier opened with, if there is one
Draw = Callable[[int], tuple[Tensor, Tensor, History | None]]


def new_querier(classifier: Mlp) -> QuerierNetwork:
    querier = QuerierNetwork(len(classifier.get_parameter("head.1.bias")), len(classifier.inputs))
    querier.get_parameter("layers.2.weight").data /= 10**0.5  # at first no question is a favourite
    return querier


def start_from_table(classifier: Mlp, table: BayesTable) -> None:
    """Sets the first hidden units so that the network starts out as Bayes' rule."""
    classes = table.yes.shape[1]
    if classes > len(classifier.bias):
        return
    log_likelihoods = torch.stack([table.yes, 1 - table.yes], dim=1).log()  # (Q, 2, C)
    with torch.no_grad():
        # Each unit holds its class's evidence against the best case, above a bias that keeps it active.
        classifier.inputs[..., :classes] = (log_likelihoods - log_likelihoods.amax(dim=2, keepdim=True)) / UNIT
        classifier.bias[:classes] = 25 / UNIT
        classifier.get_parameter("head.1.weight").mul_(0.1)[:, :classes] = 0.7 * UNIT * torch.eye(classes)


def fit_vip(
    querier: QuerierNetwork, classifier: Mlp, draw: Draw, length: int, steps: int, checkpoint: Path | None
) -> None:
    encoding = Encoding(int(classifier.encoding))

    def losses(progress: float) -> Iterator[Tensor]:
        answers, labels, opening = draw(HISTORIES)
        with torch.no_grad():
            histories = _histories(querier, classifier, answers, opening, length, own=progress >= RANDOM_SHARE)
        first = 0 if opening is None else opening.questions.shape[1]
        for _ in range(REUSE):
            rows = torch.arange(HISTORIES).repeat(PREFIXES)
            lengths = torch.randint(first, length, (len(rows),))
            history = cut(histories.rows(rows), lengths)
            temperature = HOT + (COLD - HOT) * progress
            yield _loss(querier, classifier, encoding, history, answers[rows], labels[rows], temperature)

    minimise("V-IP", {querier: QUERIER_RATE, classifier: CLASSIFIER_RATE}, losses, steps, DECAY, checkpoint)


def _histories(
    querier: QuerierNetwork, classifier: Mlp, answers: Tensor, opening: History | None, length: int, own: bool
) -> History:
    blind = VariationalQuerier(len(answers), querier, classifier) if own else Ranking(torch.rand(answers.shape))
    return ask_questions(blind, answers, length, opening)


def _loss(
    querier: QuerierNetwork,
    classifier: Mlp,
    encoding: Encoding,
    history: History,
    answers: Tensor,
    labels: Tensor,
    temperature: float,
) -> Tensor:
    """Cross-entropy after one more question. The choice is hard; its gradient is a softmax's."""
    asked = torch.zeros_like(answers).scatter_add_(1, history.questions, history.values.abs()) > 0
    summed = classifier.summed(history)
    merits = querier(summed, classifier).masked_fill(asked, -1e4)
    chosen = best(merits.detach())[:, None]
    summed = summed + encoding.summed(History(chosen, answers.gather(1, chosen)), classifier.inputs)
    loss = F.cross_entropy(classifier.head(summed), labels)
    # The loss's gradient for each entry of the one-hot choice, written out: autograd would need a dense layer.
    (slope,) = torch.autograd.grad(loss, summed, retain_graph=True)
    with torch.no_grad():
        first, second = (slope @ classifier.inputs[:, slot].T for slot in range(2))
        slots = encoding.slots(answers)
        costs = first * slots[..., 0] + second * slots[..., 1]  # (B, Q)
    log_choice = (merits / temperature).log_softmax(dim=1)
    # Without the entropy term the softmax saturates on its first favourites, and stops learning.
    return loss + (log_choice.exp() * (costs + ENTROPY * temperature / len(labels) * log_choice)).sum()
