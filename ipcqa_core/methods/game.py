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
from ipcqa_core.queriers.information import InformationQuerier

CANDIDATES = 6
# High enough that a class one wrong answer ahead of the right one is not yet announced.
SURE = 0.97
LEAST_LEAD = 0.03  # below this, a list of candidates is the start of a long tie
POSSIBLE = 0.2  # of the best candidate's probability


@dataclass(frozen=True)
class Turn:
    question: str | None  # None when every question has been asked
    candidates: tuple[Guess, ...]
    sure: bool
    leaders: tuple[Guess, ...]  # the candidates that the answers have singled out; none at first
    possible: tuple[int, ...]  # the indices of the classes that fit the answers about as well as the best


def next_turn(model: Model, history: History, rejected: Set[int]) -> Turn:
    left = len(model.card.class_ids) - len(rejected)
    if not left:
        raise UsageError("Every class has been rejected.")
    querier = InformationQuerier(1, BayesTable(model.written_odds))  # a person answers, not the answerer
    querier.evidence[0, sorted(rejected)] = -torch.inf
    for question, value in zip(history.questions.T, history.values.T, strict=True):
        querier.observe(question, value)
    merits = querier.merits().scatter(1, history.questions, -torch.inf)[0]
    posterior = querier.posterior()[0]
    candidates = top_guesses(model.card, posterior, min(CANDIDATES, left))
    informed = bool(history.values.any()) or left == 1
    leaders = tuple(guess for guess in candidates if informed and guess.confidence >= LEAST_LEAD)
    possible = tuple((posterior >= POSSIBLE * posterior.max()).nonzero()[:, 0].tolist())
    question = model.card.questions[int(merits.argmax())] if merits.isfinite().any() else None
    return Turn(question, candidates, candidates[0].confidence >= SURE, leaders, possible)
