"""Why not another class?"""

from dataclasses import dataclass

import torch

from ipcqa_core.classifiers.history import value_of
from ipcqa_core.errors import UsageError
from ipcqa_core.methods.record import ExplanationRecord
from ipcqa_core.methods.registry import find_method
from ipcqa_core.models.model import Model
from ipcqa_core.support.names import index_of

LEAST_RATIO = 1.5  # an answer speaks against a class if it is this much likelier for the verdict


@dataclass(frozen=True)
class Difference:
    """How often each of the two classes gives this answer, by the Bayes table."""

    question: str
    answer: bool
    verdict_share: float
    rival_share: float


@dataclass(frozen=True)
class Contrast:
    verdict: str
    rival: str
    against: tuple[Difference, ...]  # the answers given that speak against the rival, strongest first
    separating: Difference | None  # the best unasked question, with the answer that would favour the verdict


def contrast(model: Model, explanation: ExplanationRecord, rival_name: str) -> Contrast:
    method, card = find_method(model, explanation.method), model.card
    if not method.answerer.binary:
        raise UsageError(f"The method {method.name} has no Yes or No answers to weigh against a class.")
    verdict = card.class_ids.index(explanation.class_id)
    rival = index_of(rival_name, "class", card.class_ids, card.labels)
    table, texts = method.answerer.bayes_table(model), method.answerer.questions(model)

    def difference(question: int, answer: bool) -> Difference:
        shares = table.likelihoods(torch.tensor(question), torch.tensor(value_of(answer)))
        return Difference(texts[question], answer, float(shares[verdict]), float(shares[rival]))

    asked = {texts.index(step.question): step.answer for step in explanation.steps}
    given = [difference(question, answer) for question, answer in asked.items() if answer is not None]
    against = [entry for entry in given if entry.verdict_share >= LEAST_RATIO * entry.rival_share]
    against.sort(key=lambda entry: entry.rival_share / entry.verdict_share)
    gaps = table.yes[:, verdict] - table.yes[:, rival]
    gaps[list(asked)] = 0
    widest = int(gaps.abs().argmax())
    separating = difference(widest, bool(gaps[widest] > 0)) if gaps[widest] else None
    return Contrast(card.labels[verdict], card.labels[rival], tuple(against), separating)
