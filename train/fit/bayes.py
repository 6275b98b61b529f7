"""How each class tends to answer."""

import torch
from torch import Tensor

from ipcqa_core.classifiers.bayes import BayesTable

PRIOR_PICTURES = 3.0  # the written table counts as this many pictures of each class
FLOOR = 0.01


def fit_bayes_table(logits: Tensor, labels: Tensor, written_odds: Tensor) -> BayesTable:
    """From out-of-fold answers, (N, Q)."""
    answered = (logits != 0).float()
    said_yes, asked = (
        torch.zeros_like(written_odds).index_add_(1, labels, count.T)
        for count in ((2 * logits).sigmoid() * answered, answered)
    )
    yes = (said_yes + PRIOR_PICTURES * written_odds) / (asked + PRIOR_PICTURES)
    return BayesTable(FLOOR + (1 - 2 * FLOOR) * yes)
