"""The paper's ConceptQA. The table says what a class may show, and CLIP whether this picture does."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.clip_space import ClipSpace
from ipcqa_core.answerers.concept_qa import ConceptQA
from ipcqa_train.fit.folds import out_of_fold
from ipcqa_train.fit.optimiser import minimise, scaled_steps

BATCH, RATE = 384, 4e-3
STEPS, LARGE_STEPS, LARGE = 900, 2000, 20_000


def _paper_labels(embeddings: Tensor, labels: Tensor, odds: Tensor, space: ClipSpace) -> Tensor:
    """Yes where the table allows it and the CLIP score is not low."""
    written, score = odds.T[labels], space.standard_scores(embeddings)
    return (((written > 0.5) & (score > -1)) | ((written == 0.5) & (score > 0))).float()


def fit_answerer(
    embeddings: Tensor, labels: Tensor, folds: Tensor, odds: Tensor, space: ClipSpace
) -> tuple[ConceptQA, Tensor]:
    """Also returns each training picture's out-of-fold logits."""
    targets = _paper_labels(embeddings, labels, odds, space)

    def fit(rows: Tensor) -> ConceptQA:
        return _fit(space.whitened(embeddings[rows]), targets[rows], space)

    logits = out_of_fold(folds, lambda known, held_out: fit(known).logits(embeddings[held_out], space))
    return fit(folds >= 0), logits


def _fit(pictures: Tensor, targets: Tensor, space: ClipSpace) -> ConceptQA:
    network = ConceptQA(pictures.shape[1])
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
