"""Linear models, fitted to convergence on whitened inputs."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

ITERATIONS = 25


def whitener(spread: Tensor) -> Tensor:
    """Makes the rows' covariance round, but only halfway: small directions are mostly noise."""
    variances, axes = torch.linalg.eigh(spread.T.cov())
    return axes / (variances + variances.mean() + 1e-8).sqrt()


def class_centres(inputs: Tensor, labels: Tensor) -> Tensor:
    counts = labels.bincount()
    return torch.zeros(len(counts), inputs.shape[1]).index_add_(0, labels, inputs) / counts[:, None]


def fit_linear(
    inputs: Tensor, whiten: Tensor, bias: Tensor, summed_loss: Callable[[Tensor], Tensor], penalty: float
) -> tuple[Tensor, Tensor]:
    """The weight and bias for the inputs as they are. `bias` is where the fit starts."""
    mean = inputs.mean(dim=0)
    whitened = (inputs - mean) @ whiten
    weight, bias = torch.zeros(len(bias), len(mean), requires_grad=True), bias.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=ITERATIONS, history_size=10, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = (summed_loss(F.linear(whitened, weight, bias)) + penalty * weight.square().sum() / 2) / len(inputs)
        value.backward()
        return value

    optimiser.step(loss)
    folded = weight.detach() @ whiten.T
    return folded, bias.detach() - folded @ mean


def fit_softmax(inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The weight, the bias and the whitener. Every class counts alike."""
    whiten, counts = whitener(inputs - class_centres(inputs, labels)[labels]), labels.bincount()

    def loss(logits: Tensor) -> Tensor:
        return F.cross_entropy(logits, labels, weight=1 / counts) * len(labels)

    return *fit_linear(inputs, whiten, torch.zeros(len(counts)), loss, penalty=50), whiten
