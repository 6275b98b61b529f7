"""Turns one picture's history and verdicts into the stages of an `Explanation`."""

from collections.abc import Collection

import torch
from torch import Tensor

from ipcqa_core.card import Card
from ipcqa_core.classifiers import BayesTable
from ipcqa_core.explanation import Guess, Stage, Step
from ipcqa_core.history import History
from ipcqa_core.interview import Reading
from ipcqa_core.methods import SPARSE_CODE, Method
from ipcqa_core.model import Model
from ipcqa_core.playing import bottleneck, verdicts
from ipcqa_core.pursuit import sparse_codes

GUESSES = 4


def top_guesses(card: Card, probabilities: Tensor, count: int = GUESSES) -> tuple[Guess, ...]:
    shares, classes = probabilities.sort(descending=True, stable=True)
    ranked = zip(classes[:count].tolist(), shares[:count].tolist(), strict=True)
    return tuple(Guess(card.labels[index], card.class_ids[index], share) for index, share in ranked)


def narrate(
    model: Model,
    method: Method,
    classifier: str,
    reading: Reading,
    history: History,
    corrected: Collection[int],
    familiar: bool,
) -> tuple[Stage, ...]:
    probabilities = verdicts(model, method, classifier, reading, history)[0]  # (T, C)
    guesses = [top_guesses(model.card, row) for row in probabilities]
    codes = sparse_codes(method.space(model).atoms, reading.embeddings, history.questions)[0].tolist()
    weights = _weights(model, method, classifier, reading, history, probabilities.argmax(dim=1))
    texts, questions, values = method.questions(model), history.questions[0].tolist(), history.values[0].tolist()
    accuracy = model.card.methods[method.name].accuracy.get(classifier) if familiar and not corrected else None

    def step(last: int, index: int) -> Step:
        value = codes[last][index] if method.answerer is SPARSE_CODE else values[index]
        return Step(
            question=texts[questions[index]],
            answer=value > 0 if reading.binary and value else None,
            coefficient=codes[last][index],
            **vars(guesses[index][0]),
            score=None if reading.binary else value,
            weight=weights[last][index] if weights else None,
            corrected=questions[index] in corrected,
        )

    return tuple(
        Stage(
            tuple(step(last, index) for index in range(last + 1)), guesses[last], accuracy[last] if accuracy else None
        )
        for last in range(len(questions))
    )


def _weights(
    model: Model, method: Method, classifier: str, reading: Reading, history: History, winners: Tensor
) -> list[list[float]]:
    """For classifiers that add up: the factor by which each step favours each length's verdict, (T, T)."""
    if method.querier is None:
        contributions = bottleneck(model, method).contributions(reading.scores).gather(1, history.questions)
        return contributions.exp().expand(len(winners), -1).tolist()
    table = method.classifier(model, classifier)
    if not isinstance(table, BayesTable):
        return []
    likelihoods = table.likelihoods(history.questions[0], history.values[0])  # (T, C)
    own = likelihoods[:, winners].T
    others = (likelihoods.sum(dim=1) - own) / (likelihoods.shape[1] - 1)
    return torch.div(own, others).tolist()
