"""Out-of-fold predictions. A network's output on its own training pictures is too good to learn from."""

from collections.abc import Callable

import torch
from sklearn.model_selection import StratifiedKFold
from torch import Tensor

FOLDS = 4


def stratified_folds(labels: Tensor, count: int) -> Tensor:
    """Each picture's fold. Every class is spread evenly over them."""
    folds, splitter = (
        torch.empty_like(labels),
        StratifiedKFold(count, shuffle=True, random_state=int(torch.randint(2**31, ()))),
    )
    for fold, (_, held_out) in enumerate(splitter.split(labels, labels)):
        folds[held_out] = fold
    return folds


def out_of_fold(folds: Tensor, predict: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """`predict(known, held_out)` fits on the first mask's rows and gives an output for each of the second's."""
    outputs = torch.cat([predict(folds != fold, folds == fold) for fold in range(FOLDS)])
    return outputs[folds.argsort(stable=True).argsort()]
