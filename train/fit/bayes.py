"""How each class tends to answer: the Bayes table, and the Gram matrix that the tuned IP-OMP works on."""

import torch
from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.queriers.belief import AnswerStatistics

PRIOR_PICTURES = 3.0  # the written table counts as this many pictures of each class
FLOOR = 0.02
RIDGE = 0.01
NO_WEIGHT, SURE_FROM, SALIENCE_WEIGHT = 0.6, 1.9, 0.5


def fit_bayes_table(logits: Tensor, labels: Tensor, written_odds: Tensor) -> BayesTable:
    """From out-of-fold answers, (N, Q)."""
    said_yes = torch.zeros_like(written_odds).index_add_(1, labels, (2 * logits).sigmoid().T)
    yes = (said_yes + PRIOR_PICTURES * written_odds) / (labels.bincount() + PRIOR_PICTURES)
    return BayesTable(FLOOR + (1 - 2 * FLOOR) * yes)


def fit_answer_statistics(logits: Tensor) -> AnswerStatistics:
    answers = (2 * logits).sigmoid()
    centred = answers - answers.mean(dim=0)
    # The ridge gives each atom a direction of its own, so the pursuit never runs out of dimensions.
    gram = centred.T @ centred / len(answers) + RIDGE * torch.eye(logits.shape[1])
    return AnswerStatistics(gram, *map(torch.tensor, (NO_WEIGHT, SURE_FROM, SALIENCE_WEIGHT)))
