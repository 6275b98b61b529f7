"""Runs a method on a batch of readings: first the questions, then a verdict after each answer."""

from collections.abc import Sequence, Sized

import torch
from torch import Tensor

from ipcqa_core.classifiers import Bottleneck
from ipcqa_core.errors import UsageError
from ipcqa_core.history import History
from ipcqa_core.interview import Overrule, Reading, interview
from ipcqa_core.methods import SPARSE_CODE, Method
from ipcqa_core.model import Model
from ipcqa_core.pursuit import CHUNK, sparse_codes


def bottleneck(model: Model, method: Method) -> Bottleneck:
    return model.part(f"{method.name}.logistic", Bottleneck)


def ask(
    model: Model,
    method: Method,
    reading: Reading,
    opening: History | None = None,
    overrule: Overrule | None = None,
    length: int | None = None,
) -> History:
    length = method.max_length(model) if length is None else length
    if method.querier is None:
        questions = bottleneck(model, method).contributions(reading.scores).topk(length).indices
        return History(questions, reading.scores.gather(1, questions))
    return interview(method.querier(method, model, reading), reading.answers, length, opening, overrule)


def chunks(batch: Sized) -> list[slice]:
    return [slice(start, start + CHUNK) for start in range(0, len(batch), CHUNK)]


def ask_many(model: Model, method: Method, reading: Reading) -> History:
    return History.joined([ask(model, method, reading.rows(rows)) for rows in chunks(reading)])


def verdicts(model: Model, method: Method, classifier: str | None, reading: Reading, history: History) -> Tensor:
    """Class probabilities after each step, (B, T, C)."""
    length = history.questions.shape[1]
    if method.querier is None:
        return bottleneck(model, method).logits(reading.scores).softmax(dim=1)[:, None].expand(-1, length, -1)
    judge = method.classifier(model, classifier)
    if method.answerer is not SPARSE_CODE:
        return judge.probabilities(history)
    codes = sparse_codes(method.space(model).atoms, reading.embeddings, history.questions)
    by_length = [History(history.questions, codes[:, step]).first(step + 1) for step in range(length)]
    return torch.stack([judge.probabilities(pairs)[:, -1] for pairs in by_length], dim=1)


def ask_with_corrections(
    model: Model, method: Method, reading: Reading, corrections: Sequence[tuple[int, float]], length: int
) -> History:
    """One picture's history after a person's (question, value) corrections, taken in the order made.

    The steps before a corrected one stay. Corrections that stood later move up behind it, so that none is
    lost. An answer to a question that is not among the first `length` goes first.
    """
    if len(corrections) > length:
        raise UsageError(f"{len(corrections)} answers were given, which is more than the length, {length}.")
    history = ask(model, method, reading)
    given: set[int] = set()
    for question, value in corrections:
        steps = list(zip(history.questions[0].tolist(), history.values[0].tolist(), strict=True))[:length]
        place = next((index for index, step in enumerate(steps) if step[0] == question), 0)
        given.add(question)
        if steps[place] == (question, value):
            continue
        later = [step for step in steps[place:] if step[0] in given - {question}]
        questions, values = zip(*steps[:place], (question, value), *later, strict=True)
        history = ask(model, method, reading, History(torch.tensor([questions]), torch.tensor([values])))
    return history
