"""Are the rows the reason? Measures of the methods that use our answerer, and of the steps that lead to the default."""

from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.classifiers.history import History
from ipcqa_core.methods.answering import OWN_QA
from ipcqa_core.methods.loop import ask_many, chunks
from ipcqa_core.methods.registry import DEFAULT_METHOD, PAPER_METHOD, Method, find_method, ip_omp
from ipcqa_core.methods.stages import DISSENT
from ipcqa_core.models.card import DEFAULT_LENGTH
from ipcqa_core.models.model import Model
from ipcqa_core.queriers.answer_pursuit import likeness
from ipcqa_core.queriers.base import Observation
from ipcqa_train.data.splits import Split
from ipcqa_train.evaluate.measures import Verdicts, judge, share

WEIGHED_ROWS, COMPARED_ROWS = 12, 8
RANKS = (2, 10)
SAME_WORDS = 0.35  # the cosine of two questions' rare words; "a red head" and "a red face" are above it


def whole_case_figures(model: Model, seen: Observation, labels: Tensor) -> dict[str, float]:
    confidence, guesses = OWN_QA.whole_case(model, seen.answers).softmax(dim=1).max(dim=1, keepdim=True)
    verdicts = Verdicts(guesses, confidence, labels)
    return {"accuracy": verdicts.accuracy()["1"], "calibration_error": verdicts.calibration_error()["1"]}


def agreement_with_whole_case(model: Model, seen: Observation, verdicts: Verdicts) -> float:
    return share(verdicts.guesses[:, :DEFAULT_LENGTH][:, -1] == OWN_QA.whole_case(model, seen.answers).argmax(dim=1))


def typical_but_against(model: Model, method: Method, seen: Observation, history: History) -> float:
    """Of the rows whose answer the verdict mostly gives, those that lower its odds."""
    table, marks = method.classifier(model, "table"), []
    for rows in chunks(seen):
        shown = history.rows(rows).first(WEIGHED_ROWS)
        probabilities = method.verdicts(model, "table", seen.rows(rows), shown)
        verdicts = probabilities[:, -1].argmax(dim=1)
        weights = method.answerer.row_weights(table, seen.rows(rows), shown, probabilities, verdicts)
        typical = (model.dictionary.table.yes[shown.questions, verdicts[:, None]] - 0.5) * shown.values > 0
        marks.append(torch.as_tensor(weights)[typical] < DISSENT)
    return share(torch.cat(marks))


def repeats(model: Model, history: History) -> float:
    """The share of rows with the answer of an earlier one, and in large part its words."""
    shown, wording = history.first(COMPARED_ROWS), likeness(model.card.questions, model.written_odds, 1)
    alike = wording[shown.questions[:, :, None], shown.questions[:, None]] >= SAME_WORDS
    return share((alike & (shown.values[:, :, None] == shown.values[:, None])).tril(-1).any(dim=2))


def made_to_argue(model: Model, method: Method, seen: Observation, labels: Tensor) -> dict[str, float]:
    """How often the verdict is a probe's second or tenth choice, if all but the answers points the querier there."""
    classes, figures = seen.belief.shape[1], {}
    examples = torch.zeros(classes, dtype=torch.long).scatter_(0, labels, torch.arange(len(labels)))
    for rank in (rank for rank in RANKS if rank <= classes):
        wanted = seen.belief.topk(rank).indices[:, -1]
        told = replace(seen, belief=99.0 * F.one_hot(wanted, classes), embeddings=seen.embeddings[examples[wanted]])
        history = ask_many(model, method, told, min(DEFAULT_LENGTH, method.max_length(model)))
        figures[str(rank)] = share(judge(model, method, None, seen, history, wanted).right[:, -1])
    return figures


def ablation(model: Model, test: Split) -> dict[str, dict[str, Any]]:
    """From the paper's recipe to the default, one change at a time."""
    paper, default, selection = (
        find_method(model, PAPER_METHOD),
        find_method(model, DEFAULT_METHOD),
        model.card.selection,
    )
    plain = replace(selection, typical=0, written=0, firm=0, specific=0, further=0, denied=0, no_worth=1, projection=0)
    steps = {
        "The paper's recipe": (paper, selection),
        "Bayes' rule for the network": (replace(paper, classifiers=("table",)), selection),
        "Our answerer": (replace(default, querier=ip_omp), selection),
        "The whole case as the signal": (default, plain),
        "Regular and concrete answers first": (default, replace(selection, projection=0)),
        "The projection (the default)": (default, selection),
    }
    figures = {}
    for title, (method, own) in steps.items():
        trial = model.with_selection(own)
        seen = method.observe(trial, test.features)
        history = ask_many(trial, method, seen, min(COMPARED_ROWS, method.max_length(model)))
        verdicts = judge(trial, method, None, seen, shown := history.first(DEFAULT_LENGTH), test.labels)
        figures[title] = {
            "accuracy": share(verdicts.right[:, -1]),
            "agrees_with_whole_case": agreement_with_whole_case(trial, seen, verdicts)
            if method.answerer.looks
            else None,
            "yes_share": share(shown.values > 0),
            "repeats": repeats(model, history),
        }
    return figures
