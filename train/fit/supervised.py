"""The attribute predictor, and the concept bottleneck's linear classifier on top of it."""

from collections.abc import Iterator

import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.clip_space import ClipSpace
from ipcqa_core.answerers.concept_qa import ConceptPredictor
from ipcqa_core.classifiers.bottleneck import Bottleneck
from ipcqa_train.fit.answerer import BATCH, RATE, noisy_batches
from ipcqa_train.fit.calibration import fit_temperature
from ipcqa_train.fit.folds import out_of_fold
from ipcqa_train.fit.optimiser import minimise, scaled_steps
from ipcqa_train.fit.samples import SampleSplit

STEPS = 1000


def fit_predictor(
    embeddings: Tensor, targets: Tensor, folds: Tensor, space: ClipSpace
) -> tuple[ConceptPredictor, Tensor]:
    """Also returns each training picture's out-of-fold logits."""

    def fit(rows: Tensor) -> ConceptPredictor:
        network, own_targets = ConceptPredictor(embeddings.shape[1], targets.shape[1]), targets[rows].float()
        network.get_parameter("picture.2.bias").data.fill_(-3)  # most attributes are absent
        batches = noisy_batches(space.whitened(embeddings[rows]))

        def loss(_: float) -> Iterator[Tensor]:
            pictures, drawn = next(batches)
            yield F.binary_cross_entropy_with_logits(network(pictures), own_targets[drawn])

        minimise("Attributes", {network: RATE}, loss, scaled_steps(STEPS, len(own_targets)))
        return network.finished()

    logits = out_of_fold(folds, lambda known, held_out: fit(known)(space.whitened(embeddings[held_out])))
    return fit(folds >= 0), logits


def fit_bottleneck(samples: SampleSplit, classes: int) -> Bottleneck:
    concepts, validation = samples.fitting.seen.scores, samples.validation
    linear = Bottleneck(concepts.mean(dim=0), classes)

    def loss(_: float) -> Iterator[Tensor]:
        drawn = samples.fitting.draw_varied(BATCH)
        yield F.cross_entropy(linear(drawn.seen.scores), drawn.labels)

    minimise("Bottleneck", {linear: 0.01}, loss, scaled_steps(STEPS, len(concepts)), decay=0.05)
    linear = linear.finished()
    temperature = fit_temperature(linear(validation.seen.scores), validation.labels)
    for parameter in linear.parameters():
        parameter.div_(temperature)
    return linear
