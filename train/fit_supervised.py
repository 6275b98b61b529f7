"""The attribute predictor, and the concept bottleneck's linear classifier on top of it."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers import ClipSpace, ConceptPredictor
from ipcqa_core.classifiers import Bottleneck
from ipcqa_train.calibration import fit_temperature
from ipcqa_train.fit_answerer import BATCH, HIDDEN, RATE, noisy_batches
from ipcqa_train.folds import out_of_fold
from ipcqa_train.lesson import Lesson
from ipcqa_train.optimiser import minimise, scaled_steps, weights, zeros

STEPS = 1000


def fit_predictor(
    embeddings: Tensor, targets: Tensor, folds: Tensor, space: ClipSpace
) -> tuple[ConceptPredictor, Tensor]:
    """Also returns each training picture's out-of-fold logits."""

    def fit(rows: Tensor) -> ConceptPredictor:
        count, own_targets = targets.shape[1], targets[rows].float()
        bias = torch.full((count,), -3.0, requires_grad=True)  # most attributes are absent
        network = ConceptPredictor(weights(HIDDEN, embeddings.shape[1]), zeros(HIDDEN), weights(count, HIDDEN), bias)
        batches = noisy_batches(space.whitened(embeddings[rows]))

        def loss(_: float) -> Iterator[Tensor]:
            pictures, drawn = next(batches)
            yield F.binary_cross_entropy_with_logits(network.logits(pictures), own_targets[drawn])

        minimise("Attributes", {network: RATE}, loss, scaled_steps(STEPS, len(own_targets)))
        return network.finished()

    logits = out_of_fold(folds, lambda known, held_out: fit(known).logits(space.whitened(embeddings[held_out])))
    return fit(folds >= 0), logits


def fit_bottleneck(lesson: Lesson, classes: int) -> Bottleneck:
    concepts, validation = lesson.fitting.reading.scores, lesson.validation
    linear = Bottleneck(concepts.mean(dim=0), zeros(classes, concepts.shape[1]), zeros(classes))

    def loss(_: float) -> Iterator[Tensor]:
        drawn = lesson.fitting.draw_varied(BATCH)
        yield F.cross_entropy(linear.logits(drawn.reading.scores), drawn.labels)

    minimise("Bottleneck", {linear: 0.01}, loss, scaled_steps(STEPS, len(concepts)), decay=0.05)
    linear = linear.finished()
    temperature = fit_temperature(linear.logits(validation.reading.scores), validation.labels)
    return Bottleneck(linear.centre, linear.weight / temperature, linear.bias / temperature)
