"""Turns one picture's history and verdicts into the stages of an explanation."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import islice

import torch
from torch import Tensor

from ipcqa_core.classifiers.history import History, answer_of
from ipcqa_core.methods.groups import lead_of
from ipcqa_core.methods.record import Guess, Stage, Step
from ipcqa_core.methods.registry import Method, answers_first, hunch_first
from ipcqa_core.models.card import Card
from ipcqa_core.models.model import Model
from ipcqa_core.queriers.answer_pursuit import unsaid
from ipcqa_core.queriers.base import Observation
from ipcqa_core.queriers.pursuit import sparse_codes
from ipcqa_core.vision.focus import Features

GUESSES = 4
DISSENT = 0.95  # a weight that shows as less than ×1.0


def top_guesses(card: Card, probabilities: Tensor, count: int = GUESSES) -> tuple[Guess, ...]:
    shares, classes = probabilities.sort(descending=True, stable=True)
    ranked = zip(classes[:count].tolist(), shares[:count].tolist(), strict=True)
    return tuple(
        Guess(card.labels[n], card.class_ids[n], share, card.species.get(card.class_ids[n])) for n, share in ranked
    )


def whole_case_of(model: Model, method: Method, seen: Observation, corrected: Mapping[int, float]) -> Guess | None:
    if (logits := method.answerer.whole_case(model, seen.answers)) is None:
        return None
    questions, values = torch.tensor(list(corrected), dtype=torch.long), torch.tensor(list(corrected.values()))
    changes = model.dictionary.whole_case.correction(
        model.dictionary.table, questions, seen.answers[0, questions], values
    )
    return top_guesses(model.card, (logits[0] + changes.sum(dim=0)).softmax(dim=0), 1)[0]


def _spare(model: Model, questions: Tensor, weights: Tensor) -> Tensor:
    """The rows after the last that moves the verdict by something that earlier ones had not said, (stages, T)."""
    news = weights.log().abs() * unsaid(model.dictionary.gram, questions)
    return (news >= model.card.selection.least_telling).flip(1).cumsum(dim=1).flip(1) == 0


def stages_of(
    model: Model,
    method: Method,
    classifier: str,
    features: Features,
    seen: Observation,
    history: History,
    corrected: Mapping[int, float],
    accuracy: Sequence[float] | None,
) -> tuple[Stage, ...]:
    """`history` is as `ask_with_corrections` gives it."""
    card, answerer = model.card, method.answerer
    lengths = history.questions.shape[1] if history.added is None else len(history)
    counts = torch.arange(1, lengths + 1) + (0 if history.added is None else history.added.sum(dim=1))
    stages = torch.arange(lengths), counts - 1  # indexes each stage's last row

    def by_stage(tensor: Tensor) -> Tensor:
        return tensor.expand(lengths, *tensor.shape[1:])

    probabilities = by_stage(method.verdicts(model, classifier, seen, history))  # (stages, T, C)
    final = probabilities[stages]
    weights = answerer.row_weights(
        method.classifier(model, classifier), seen, history, probabilities, final.argmax(dim=1)
    )
    signals, revised = seen.embeddings.expand(len(history), -1), answerer.revised_values(model, seen, history)
    codes = by_stage(sparse_codes(answerer.space(model).atoms, signals, history.questions))[stages]
    values = by_stage(history.values) if revised is None else revised[0]
    confidences, leaders = probabilities.max(dim=2)
    columns = [column.tolist() for column in (by_stage(history.questions), values, codes, leaders, confidences)]
    columns.append([[None] * len(columns[0][0])] * lengths if weights is None else weights.tolist())
    spare = torch.zeros_like(leaders, dtype=torch.bool)
    if weights is not None and method.querier in (answers_first, hunch_first):
        spare = _spare(model, history.questions, weights)
    columns.append(spare.tolist())
    texts, place = answerer.questions(model), cache(partial(answerer.place, model, features))

    def step(
        question: int, value: float, code: float, leader: int, confidence: float, weight: float | None, spare: bool
    ) -> Step:
        answer, score = (answer_of(value), None) if seen.binary else (None, value)
        guess = card.labels[leader], card.class_ids[leader], confidence
        own, dissent = question in corrected, seen.binary and weight is not None and weight < DISSENT
        return Step(
            texts[question], answer, code, *guess, score, weight, own, *place(question), dissent, spare and not own
        )

    def stage(n: int, count: int, *rows: list) -> Stage:
        guesses = top_guesses(card, final[n])
        tested = accuracy[n] if accuracy and guesses[0].class_id not in card.untested else None
        return Stage(tuple(islice(map(step, *rows), count)), guesses, lead_of(model, guesses[0], final[n]), tested)

    return tuple(map(stage, range(lengths), counts.tolist(), *columns))
