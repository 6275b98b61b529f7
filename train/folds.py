"""Out-of-fold predictions. A network's output on its own training pictures is too good to learn from."""

from collections.abc import Callable

import torch
from torch import Tensor

FOLDS = 4


def stratified_folds(labels: Tensor, count: int) -> Tensor:
    """Each picture's fold. Every class is spread evenly over them."""
    shuffled = torch.randperm(len(labels))
    order = shuffled[labels[shuffled].argsort(stable=True)]
    return torch.empty_like(labels).scatter_(0, order, torch.arange(len(labels)) % count)


def out_of_fold(folds: Tensor, predict: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """`predict(known, held_out)` fits on the first mask's rows and gives an output for each of the second's."""
    outputs = torch.cat([predict(folds != fold, folds == fold) for fold in range(FOLDS)])
    return outputs[folds.argsort(stable=True).argsort()]
