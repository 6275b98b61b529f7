"""Small models, fitted to convergence."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

ITERATIONS, PENALTY = 25, 50


def whitener(spread: Tensor, damping: float = 1) -> Tensor:
    """Makes the rows' covariance round, but only partly: small directions are mostly noise."""
    variances, axes = torch.linalg.eigh(spread.T.cov())
    return axes / (variances + damping * variances.mean() + 1e-8).sqrt()


def class_centres(inputs: Tensor, labels: Tensor) -> Tensor:
    counts = labels.bincount()
    return torch.zeros(len(counts), inputs.shape[1]).index_add_(0, labels, inputs) / counts[:, None]


def converge(parameters: list[Tensor], loss: Callable[[], Tensor]) -> None:
    """Changes them in place."""
    optimiser = torch.optim.LBFGS(parameters, max_iter=ITERATIONS, history_size=10, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        optimiser.zero_grad()
        (value := loss()).backward()
        return value

    for parameter in parameters:
        parameter.requires_grad_()
    optimiser.step(evaluate)
    for parameter in parameters:
        parameter.requires_grad_(False)


def fit_softmax(inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The weight and bias for the inputs as they are, and the whitener. Every class counts alike."""
    whiten, counts = whitener(inputs - class_centres(inputs, labels)[labels]), labels.bincount()
    whitened = (inputs - (mean := inputs.mean(dim=0))) @ whiten
    weight, bias = torch.zeros(len(counts), len(mean)), torch.zeros(len(counts))

    def loss() -> Tensor:
        error = F.cross_entropy(F.linear(whitened, weight, bias), labels, weight=1 / counts)
        return error + PENALTY * weight.square().sum() / 2 / len(inputs)

    converge([weight, bias], loss)
    folded = weight @ whiten.T
    return folded, bias - folded @ mean, whiten
