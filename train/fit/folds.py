"""Out-of-fold predictions. A network's output on its own training pictures is too good to learn from."""

import warnings
from collections.abc import Callable

import torch
from sklearn.model_selection import StratifiedKFold
from torch import Tensor

FOLDS = 4


def stratified_folds(labels: Tensor, count: int) -> Tensor:
    """Each picture's fold. Every class is spread evenly over them."""
    folds, seed = torch.empty_like(labels), int(torch.randint(2**31, ()))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a class may have fewer pictures than folds
        for fold, (_, held_out) in enumerate(
            StratifiedKFold(count, shuffle=True, random_state=seed).split(labels, labels)
        ):
            folds[held_out] = fold
    return folds


def out_of_fold(folds: Tensor, predict: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """`predict(known, held_out)` fits on the first mask's rows and gives an output for each of the second's."""
    outputs = torch.cat([predict(folds != fold, folds == fold) for fold in range(FOLDS)])
    return outputs[folds.argsort(stable=True).argsort()]
