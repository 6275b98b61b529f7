"""Runs a method on a batch of pictures, or on one with a person's corrections."""

from collections.abc import Mapping, Sequence, Sized

import torch
from torch import Tensor

from ipcqa_core.classifiers.history import History
from ipcqa_core.errors import UsageError
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.card import MAX_LENGTH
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


def ask_many(model: Model, method: Method, seen: Observation, length: int | None = None) -> History:
    return History.joined([ask(model, method, seen.rows(rows), length=length) for rows in chunks(seen)])


def first_sure(confidences: Tensor, level: float) -> Tensor:
    """Stop when sure: from (..., T) to the index of the first step that reaches `level`, or else of the last."""
    return (confidences[..., :-1] < level).cumprod(dim=-1).sum(dim=-1)


def ask_with_corrections(
    model: Model, method: Method, seen: Observation, corrections: Mapping[int, float], kept: Sequence[int]
) -> History:
    """One picture's rows at each length, (lengths, T), after a person's corrections. Without any, (1, T) serves all.

    The `kept` questions stay where they are, so a correction changes the verdict by its own weight and nothing else.
    Only later ones are chosen anew. At each length, the corrections that are not among its rows follow them.
    """
    if not corrections:
        return ask(model, method, seen)
    if len(corrections) > MAX_LENGTH:
        raise UsageError(f"{len(corrections)} answers were given, and the limit is {MAX_LENGTH}.")
    values, extra = seen.answers[0].clone(), [question for question in corrections if question not in kept]
    values[list(corrections)] = torch.tensor(list(corrections.values()))
    opening = torch.tensor([[*kept, *extra]], dtype=torch.long)
    length = min(MAX_LENGTH + len(extra), len(values))
    asked = ask(model, method, seen, History(opening, values[opening]), length=length).questions[0].tolist()
    own = [question for question in asked if question not in extra]
    orders, added = [], torch.zeros(len(own), length, dtype=torch.bool)
    for count in range(1, len(own) + 1):
        following = [question for question in corrections if question not in own[:count]]
        orders.append(list(dict.fromkeys([*own[:count], *following, *asked])))
        added[count - 1, count : count + len(following)] = True
    return History(torch.tensor(orders), values[torch.tensor(orders)], added)
