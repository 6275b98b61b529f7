"""Runs a method on a batch of pictures, or on one with a person's corrections."""

from collections.abc import Sequence, Sized

import torch
from torch import Tensor

from ipcqa_core.classifiers.history import History
from ipcqa_core.errors import UsageError
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.queriers.base import Observation, Overrule, ask_questions
from ipcqa_core.queriers.pursuit import CHUNK


def ask(
    model: Model,
    method: Method,
    seen: Observation,
    opening: History | None = None,
    overrule: Overrule | None = None,
    length: int | None = None,
) -> History:
    length = method.max_length(model) if length is None else length
    return ask_questions(method.querier(method, model, seen), seen.answers, length, opening, overrule)


def chunks(batch: Sized) -> list[slice]:
    return [slice(start, start + CHUNK) for start in range(0, len(batch), CHUNK)]


def ask_many(model: Model, method: Method, seen: Observation) -> History:
    return History.joined([ask(model, method, seen.rows(rows)) for rows in chunks(seen)])


def first_sure(confidences: Tensor, level: float) -> Tensor:
    """Stop when sure: from (..., T) to the index of the first step that reaches `level`, or else of the last."""
    return (confidences[..., :-1] < level).cumprod(dim=-1).sum(dim=-1)


def ask_with_corrections(
    model: Model, method: Method, seen: Observation, corrections: Sequence[tuple[int, float]], length: int
) -> History:
    """One picture's history after a person's (question, value) corrections, taken in the order made.

    The steps before a corrected one stay. Corrections that stood later move up behind it, so that none is
    lost. An answer to a question that is not among the first `length` goes first.
    """
    if len(corrections) > length:
        raise UsageError(f"{len(corrections)} answers were given, which is more than the length, {length}.")
    history = ask(model, method, seen)
    given: set[int] = set()
    for question, value in corrections:
        steps = list(zip(history.questions[0].tolist(), history.values[0].tolist(), strict=True))[:length]
        place = next((index for index, step in enumerate(steps) if step[0] == question), 0)
        given.add(question)
        if steps[place] == (question, value):
            continue
        later = [step for step in steps[place:] if step[0] in given - {question}]
        questions, values = zip(*steps[:place], (question, value), *later, strict=True)
        history = ask(model, method, seen, History(torch.tensor([questions]), torch.tensor([values])))
    return history
