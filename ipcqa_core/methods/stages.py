"""Turns one picture's history and verdicts into the stages of an explanation."""

from collections.abc import Collection

from torch import Tensor

from ipcqa_core.classifiers.history import History
from ipcqa_core.methods.record import Guess, Stage, Step
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.card import Card
from ipcqa_core.models.model import Model
from ipcqa_core.queriers.base import Observation
from ipcqa_core.queriers.pursuit import sparse_codes
from ipcqa_core.vision.focus import Features

GUESSES = 4


def top_guesses(card: Card, probabilities: Tensor, count: int = GUESSES) -> tuple[Guess, ...]:
    shares, classes = probabilities.sort(descending=True, stable=True)
    ranked = zip(classes[:count].tolist(), shares[:count].tolist(), strict=True)
    return tuple(Guess(card.labels[index], card.class_ids[index], share) for index, share in ranked)


def stages_of(
    model: Model,
    method: Method,
    classifier: str,
    features: Features,
    seen: Observation,
    history: History,
    corrected: Collection[int],
    familiar: bool,
) -> tuple[Stage, ...]:
    probabilities = method.verdicts(model, classifier, seen, history)[0]  # (T, C)
    guesses = [top_guesses(model.card, row) for row in probabilities]
    codes = sparse_codes(method.answerer.space(model).atoms, seen.embeddings, history.questions)[0].tolist()
    weights = method.answerer.row_weights(
        method.classifier(model, classifier), seen, history, probabilities.argmax(dim=1)
    )
    revised = method.answerer.revised_values(model, seen, history)
    factors = None if weights is None else weights.tolist()
    texts, questions, values = (
        method.answerer.questions(model),
        history.questions[0].tolist(),
        history.values[0].tolist(),
    )
    accuracy = model.card.methods[method.name].accuracy.get(classifier) if familiar and not corrected else None

    places = [method.answerer.place(model, features, question) for question in questions]

    def step(last: int, index: int) -> Step:
        value = values[index] if revised is None else float(revised[0, last, index])
        return Step(
            question=texts[questions[index]],
            answer=value > 0 if seen.binary and value else None,
            coefficient=codes[last][index],
            **vars(guesses[index][0]),
            score=None if seen.binary else value,
            weight=None if factors is None else factors[last][index],
            corrected=questions[index] in corrected,
            part=places[index][0],
            point=places[index][1],
        )

    return tuple(
        Stage(
            tuple(step(last, index) for index in range(last + 1)), guesses[last], accuracy[last] if accuracy else None
        )
        for last in range(len(questions))
    )
