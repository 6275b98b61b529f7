"""The game. Twenty Questions without a picture: a person answers, Information Pursuit asks."""

from collections.abc import Set
from dataclasses import dataclass

import torch

from ipcqa_core.classifiers.bayes import BayesTable
from ipcqa_core.classifiers.history import History
from ipcqa_core.errors import UsageError
from ipcqa_core.methods.record import Guess
from ipcqa_core.methods.stages import top_guesses
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.queriers.information import InformationQuerier

CANDIDATES = 6
# High enough that a class one wrong answer ahead of the right one is not yet announced.
SURE = 0.97


@dataclass(frozen=True)
class Turn:
    question: str | None  # None when every question has been asked
    candidates: tuple[Guess, ...]
    sure: bool


def next_turn(model: Model, history: History, rejected: Set[int]) -> Turn:
    left = len(model.card.class_ids) - len(rejected)
    if not left:
        raise UsageError("Every class has been rejected.")
    querier = InformationQuerier(1, required(model.weights.bayes_table, BayesTable))
    querier.evidence[0, sorted(rejected)] = -torch.inf
    for question, value in zip(history.questions.T, history.values.T, strict=True):
        querier.observe(question, value)
    merits = querier.merits().scatter(1, history.questions, -torch.inf)[0]
    # No temperature: that corrects for the answerer's errors, and here a person answers.
    candidates = top_guesses(model.card, querier.posterior()[0], min(CANDIDATES, left))
    question = model.card.questions[int(merits.argmax())] if merits.isfinite().any() else None
    return Turn(question, candidates, candidates[0].confidence >= SURE)
