"""ConceptQA, fitted to pseudo-labels: the table says what a class may show, CLIP whether this picture does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.clip_space import ClipSpace
from ipcqa_core.answerers.concept_qa import ConceptQA
from ipcqa_train.fit.folds import out_of_fold
from ipcqa_train.fit.optimiser import minimise, scaled_steps

BATCH, RATE = 384, 4e-3
STEPS, LARGE_STEPS, LARGE = 900, 2000, 20_000
# The log odds of a pseudo-label before CLIP has its say.
YES_ODDS, SOMETIMES_ODDS, NO_ODDS = 3.5, -0.3, -5.0


@dataclass(frozen=True)
class Recipe:
    labels: Callable[[Tensor, Tensor, Tensor, ClipSpace], Tensor]  # embeddings, classes, (Q, C) odds, space
    clip_weight: float


def _paper_labels(embeddings: Tensor, labels: Tensor, odds: Tensor, space: ClipSpace) -> Tensor:
    """Yes where the table allows it and the CLIP score is not low."""
    written, score = odds.T[labels], space.standard_scores(embeddings)
    return (((written > 0.5) & (score > -1)) | ((written == 0.5) & (score > 0))).float()


def _soft_labels(embeddings: Tensor, labels: Tensor, odds: Tensor, space: ClipSpace) -> Tensor:
    """The table's odds, moved by CLIP's score and by how this picture differs from others of its class."""
    salience = space.salience(embeddings)
    usual = torch.zeros_like(odds.T).index_add_(0, labels, salience) / labels.bincount()[:, None]
    unusual = salience - usual[labels]
    unusual /= unusual.std(dim=0).clamp_min(1e-6)
    written = odds.T[labels]
    start = torch.where(written > 0.5, YES_ODDS, torch.where(written == 0.5, SOMETIMES_ODDS, NO_ODDS))
    return torch.sigmoid(start + 0.9 * unusual + 0.3 * salience)


PAPER = Recipe(_paper_labels, clip_weight=0.0)
TUNED = Recipe(_soft_labels, clip_weight=0.4)


def fit_answerer(
    recipe: Recipe, embeddings: Tensor, labels: Tensor, folds: Tensor, odds: Tensor, space: ClipSpace
) -> tuple[ConceptQA, Tensor]:
    """Also returns each training picture's out-of-fold logits."""
    targets = recipe.labels(embeddings, labels, odds, space)

    def fit(rows: Tensor) -> ConceptQA:
        return _fit(space.whitened(embeddings[rows]), targets[rows], space, recipe.clip_weight)

    logits = out_of_fold(folds, lambda known, held_out: fit(known).logits(embeddings[held_out], space))
    return fit(folds >= 0), logits


def _fit(pictures: Tensor, targets: Tensor, space: ClipSpace, clip_weight: float) -> ConceptQA:
    network = ConceptQA(pictures.shape[1], clip_weight)
    usual = targets.mean(dim=0).clamp(1e-3, 1 - 1e-3).logit()
    network.get_parameter("question.2.bias").data[-1] = (
        usual.mean()
    )  # most answers are No; starting at even odds kills units
    batches = noisy_batches(pictures)

    def loss(_: float) -> Iterator[Tensor]:
        noisy, rows = next(batches)
        yield F.binary_cross_entropy_with_logits(network(noisy, network.encode_questions(space)), targets[rows])

    steps = LARGE_STEPS if len(pictures) > LARGE and len(space.phrases) > 100 else scaled_steps(STEPS, len(pictures))
    minimise("Answerer", {network: RATE}, loss, steps)
    return network.finished()


def noisy_batches(pictures: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Whitened pictures with noise, and their rows. Fewer pictures need more noise against overfitting."""
    # A stock to draw from: fresh noise for every batch would take a third of the time.
    noise = torch.randn(8 * BATCH, pictures.shape[1]) * (0.35 if len(pictures) > LARGE else 0.8)
    while True:
        rows = torch.randint(len(pictures), (BATCH,))
        yield pictures[rows] + noise[torch.randint(len(noise), (BATCH,))], rows
