"""The linear probe, and the limits beyond which a picture is unfamiliar."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.vision.recogniser import Recogniser
from ipcqa_train.fit.calibration import fit_temperature
from ipcqa_train.fit.folds import out_of_fold

PENALTY = 50.0  # on the whitened weights, against the summed loss
ODD_SHARE = 0.035  # of genuine pictures, which may be called unfamiliar
OUTSIDER_WINS = 0.2  # a word that wins this share of a class's pictures is another name for that class
SAME_NAME = 0.97


def fit_recogniser(
    embeddings: Tensor, labels: Tensor, folds: Tensor, names: Tensor, outsiders: Tensor
) -> tuple[Recogniser, Tensor]:
    """Also returns each training picture's out-of-fold belief."""

    def measure(known: Tensor, held_out: Tensor) -> Tensor:
        trial, unseen = _probe(embeddings[known], labels[known], names, outsiders), embeddings[held_out]
        return torch.cat([trial.probe(unseen), trial.signs(unseen), trial.distance(unseen)[:, None]], dim=1)

    logits, signs, distance = out_of_fold(folds, measure).split([len(names), 3, 1], dim=1)
    named = ((embeddings @ names.T).argmax(dim=1) == labels).float().mean()
    # Names such as "type 7" tell CLIP nothing. With few classes, luck alone gets many pictures right.
    name_trust = ((named > 0.4 + 0.8 / len(names)) & (signs[:, 2].median() > -3)).float()
    sign_weights = torch.stack([torch.ones(()), torch.ones(()), name_trust]) / signs.std(dim=0).clamp_min(1e-6)
    summed = signs @ sign_weights
    doubt = 3 / len(labels) ** 0.5  # a low quantile of few pictures is too optimistic
    usual = distance.quantile(0.95)  # the extremes say more about stray pictures than about the classes
    temperature = fit_temperature(logits, labels)
    recogniser = replace(
        _probe(embeddings, labels, names, outsiders),
        name_trust=name_trust,
        temperature=temperature,
        far=usual + (1 + 2 * doubt) * (usual - distance.median()),
        sign_weights=sign_weights,
        least_sign=summed.quantile(ODD_SHARE) - doubt * summed.std(),
        least_name_margin=signs[:, 2].quantile(0.02).clamp(-4, -2.5),
    )
    return recogniser.finished(), logits / temperature


def true_outsiders(embeddings: Tensor, labels: Tensor, names: Tensor, outsiders: Tensor) -> Tensor:
    """The indices of those words that are no other name for a class."""
    winners = (embeddings @ torch.cat([outsiders, names]).T).argmax(dim=1)
    wins = torch.zeros(len(names), len(outsiders) + len(names))
    wins.index_put_((labels, winners), torch.ones(()), accumulate=True)
    share = (wins / wins.sum(dim=1, keepdim=True))[:, : len(outsiders)].amax(dim=0)
    return ((share < OUTSIDER_WINS) & ((outsiders @ names.T).amax(dim=1) < SAME_NAME)).nonzero()[:, 0]


def _probe(embeddings: Tensor, labels: Tensor, names: Tensor, outsiders: Tensor) -> Recogniser:
    counts = labels.bincount(minlength=len(names))
    mean = embeddings.mean(dim=0)
    centres = torch.zeros_like(names).index_add_(0, labels, embeddings - mean) / counts[:, None]
    variances, axes = torch.linalg.eigh((embeddings - mean - centres[labels]).T.cov())
    whitener = axes / (variances + variances.mean() + 1e-8).sqrt()  # shrunk halfway to a ball
    inputs = (embeddings - mean) @ whitener
    weight, bias = torch.zeros_like(names, requires_grad=True), torch.zeros(len(names), requires_grad=True)
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=25, history_size=10, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = F.cross_entropy(F.linear(inputs, weight, bias), labels, weight=1 / counts)
        value = value + PENALTY / len(labels) * weight.square().sum() / 2
        value.backward()
        return value

    optimiser.step(loss)
    unset = torch.ones(())
    return Recogniser(
        mean, weight.detach() @ whitener.T, bias.detach(), whitener, centres @ whitener, names, outsiders, *[unset] * 6
    )
