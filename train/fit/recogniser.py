"""The linear probes, and the limits beyond which a picture is unfamiliar."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_assets import OUTSIDERS, SPECIES, rows_of
from ipcqa_core.methods.free.lexicon import CLASS_NAMES, COMPOUNDS, PARENTS, SYNONYMS
from ipcqa_core.models.card import BIRD, Card
from ipcqa_core.support.names import plain, words
from ipcqa_core.vision.focus import Features
from ipcqa_core.vision.patch_encoder import TOKEN_WIDTH
from ipcqa_core.vision.probe import Probe, joined
from ipcqa_core.vision.recogniser import Recogniser
from ipcqa_train.fit.calibration import fit_temperature
from ipcqa_train.fit.folds import out_of_fold
from ipcqa_train.fit.linear import class_centres, fit_softmax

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

    logits, signs, distance = out_of_fold(folds, measure).tensor_split([-4, -1], dim=1)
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


def _kind(name: str) -> str:
    name = CLASS_NAMES.get(plain(name), plain(name))
    return SYNONYMS.get(name, name)


def _falls_under(kind: str, classes: set[str]) -> bool:
    """A poodle is no outsider to a model that has dogs."""
    wider = [*PARENTS.get(kind, ()), *COMPOUNDS.get(kind, ())]
    return kind in classes or any(_falls_under(parent, classes) for parent in wider if parent != kind)


def outsider_words(card: Card) -> tuple[list[str], list[str]]:
    """Things that are none of the classes, and for a bird model the other birds."""
    things, birds = ((OUTSIDERS / f"{name}.txt").read_text("utf-8").splitlines() for name in ("things", "birds"))
    if not card.is_of_birds:
        classes = set(map(_kind, card.labels))
        return [thing for thing in things if not _falls_under(_kind(thing), classes)], []
    own, birds = set(map(plain, card.labels)), [*(row["name"] for row in rows_of(SPECIES)), *birds]
    return [thing for thing in things if thing not in words(BIRD)], [bird for bird in birds if plain(bird) not in own]


def true_outsiders(embeddings: Tensor, labels: Tensor, names: Tensor, outsiders: Tensor) -> Tensor:
    """The indices of those words that are no other name for a class."""
    winners = (embeddings @ torch.cat([outsiders, names]).T).argmax(dim=1)
    wins = torch.zeros(len(names), len(outsiders) + len(names))
    wins.index_put_((labels, winners), torch.ones(()), accumulate=True)
    share = (wins / wins.sum(dim=1, keepdim=True).clamp_min(1))[:, : len(outsiders)].amax(dim=0)
    return ((share < OUTSIDER_WINS) & ((outsiders @ names.T).amax(dim=1) < SAME_NAME)).nonzero()[:, 0]


def _probe(embeddings: Tensor, labels: Tensor, names: Tensor, outsiders: Tensor) -> Recogniser:
    (weight, bias, whiten), mean = fit_softmax(embeddings, labels), embeddings.mean(dim=0)
    centres, unset = class_centres(embeddings - mean, labels) @ whiten, torch.ones(())
    return Recogniser(mean, weight, bias + weight @ mean, whiten, centres, names, outsiders, *[unset] * 6)


def fit_probe(features: Features, labels: Tensor, folds: Tensor) -> tuple[Probe, Tensor]:
    """Also returns each training picture's out-of-fold belief."""
    inputs = joined(features)
    logits = out_of_fold(
        folds, lambda known, held_out: F.linear(inputs[held_out], *fit_softmax(inputs[known], labels[known])[:2])
    )
    (weight, bias, _), temperature = fit_softmax(inputs, labels), fit_temperature(logits, labels)
    centres = F.normalize(class_centres(inputs[:, :TOKEN_WIDTH], labels))
    return Probe(weight / temperature, bias / temperature, centres), logits / temperature
