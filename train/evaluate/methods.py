"""Runs a model's methods on test pictures, through the same code as the page."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from ipcqa_core.answerers.region_qa import RegionAnswerer
from ipcqa_core.classifiers.base import Classifier
from ipcqa_core.classifiers.history import History
from ipcqa_core.errors import DataError
from ipcqa_core.methods.contrast import reasons
from ipcqa_core.methods.deciding import deciding_questions
from ipcqa_core.methods.familiarity import familiar
from ipcqa_core.methods.loop import ask_many, chunks
from ipcqa_core.methods.registry import DEFAULT_METHOD, PAPER_METHOD, Method, answers_first, hunch_first, ip_omp
from ipcqa_core.models.card import DEFAULT_LENGTH
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.queriers.base import Observation
from ipcqa_core.queriers.pursuit import sparse_codes
from ipcqa_core.vision.probe import Probe
from ipcqa_train.data.attributes import Attributes
from ipcqa_train.data.splits import Split
from ipcqa_train.evaluate.measures import balanced_accuracy, choice_alone, interval, judge, reader_test, share
from ipcqa_train.evaluate.reasons import (
    ablation,
    agreement_with_whole_case,
    made_to_argue,
    typical_but_against,
    whole_case_figures,
)

BAND = 0.3
CORRECTIONS, DECIDING, REASONS_CHECKED = (1, 2, 3), 3, 1000


def check_backbone(model: Model, test: Split) -> None:
    """Another backbone's embeddings can have the right width, but they lie nowhere near the training pictures."""
    mean = model.weights.recogniser.mean
    if torch.cosine_similarity(test.embeddings.mean(dim=0), mean, dim=0) < 0.45:
        raise DataError(f"These embeddings were not made with the model's backbone, {model.card.backbone}.")


def evaluate(
    model: Model, test: Split, methods: Sequence[Method], attributes: Attributes | None = None
) -> dict[str, Any]:
    recogniser, probe = model.weights.recogniser, test.features.regions and model.weights.of("probe", Probe)
    names = {method.name for method in methods}
    return {
        "model": model.name,
        "pictures": len(test),
        "linear_probe": share(recogniser.probe(test.embeddings).argmax(dim=1) == test.labels),
        "joined_probe": share(probe.belief(test.features).argmax(dim=1) == test.labels) if probe else None,
        "zero_shot": share(recogniser.zero_shot(test.embeddings).argmax(dim=1) == test.labels),
        "flagged_unfamiliar": share(~familiar(model, test.features)),
        "ablation": ablation(model, test) if names >= {DEFAULT_METHOD, PAPER_METHOD} else None,
        "shared_training_seconds": model.card.shared_seconds,
        "methods": {
            method.name: _measure(model, method, test, attributes)
            for method in tqdm(methods, "Evaluating", leave=False, disable=None)
        },
    }


def _measure(model: Model, method: Method, test: Split, attributes: Attributes | None) -> dict[str, Any]:
    start = time.perf_counter()
    seen = method.observe(model, test.features)
    history = ask_many(model, method, seen)
    first = judge(model, method, None, seen, history, test.labels)
    seconds = time.perf_counter() - start
    judged = {method.classifiers[0]: first}
    judged |= {name: judge(model, method, name, seen, history, test.labels) for name in method.classifiers[1:]}
    result: dict[str, Any] = {
        "accuracy": first.accuracy(),
        "interval": {length: interval(value, len(test)) for length, value in first.accuracy().items()},
        "classifiers": {
            n: {"accuracy": v.accuracy(), "calibration_error": v.calibration_error()} for n, v in judged.items()
        },
        "training_seconds": model.card.methods[method.name].training_seconds,
        "milliseconds_per_picture": round(1000 * seconds / len(test), 3),
    }
    if not method.answerer.sequential:
        return result
    shown = history.first(DEFAULT_LENGTH)
    codes = sparse_codes(method.answerer.space(model).atoms, test.embeddings, shown.questions)[:, -1]
    result |= {"stop_when_sure": first.stopping(), "coefficients_within_band": share(codes.abs() < BAND)}
    result["choice_alone"] = choice_alone(shown, test.labels) if len(test) > 1 else None
    if method.querier in (answers_first, hunch_first, ip_omp):
        result["made_to_argue"] = made_to_argue(model, method, seen, test.labels)
    if method.answerer.looks:
        result["whole_case"] = whole_case_figures(model, seen, test.labels)
        result["agrees_with_whole_case"] = agreement_with_whole_case(model, seen, first)
    if "table" in method.classifiers:
        result["typical_but_against"] = typical_but_against(model, method, seen, history)
    if seen.binary:
        result |= _faithfulness(required(method.classifier(model), Classifier), shown, test.labels)
    if seen.binary and not method.answerer.supervised:
        result["reader_test"] = reader_test(model.written_odds, shown, test.labels)
        result["after_corrections"] = {str(k): _corrected(model, method, shown, test.labels, k) for k in CORRECTIONS}
        result["steered_home"] = _steered(model, method, seen, shown, _hidden(model, method, test), test.labels)
        result["why_not_has_a_reason"] = _has_reason(model, method, seen, shown)
        if attributes is not None:
            result["attribute_agreement"] = _agreement(model, method, seen, shown, test.labels, attributes)
    return result


def _faithfulness(classifier: Classifier, shown: History, labels: Tensor) -> dict[str, float]:
    def guesses(history: History) -> Tensor:
        return torch.cat([classifier(history.rows(rows))[:, -1].argmax(dim=1) for rows in chunks(history)])

    reversed_guesses = guesses(History(shown.questions, -shown.values))
    return {
        "yes_share": share(shown.values[shown.values != 0] > 0),
        "answers_hidden": share(classifier.without_answers(shown).argmax(dim=1) == labels),
        "answers_reversed": share(reversed_guesses == labels),
        "verdicts_surviving_reversal": share(reversed_guesses == guesses(shown)),
    }


def _last_probabilities(model: Model, method: Method, history: History) -> Tensor:
    classifier = required(method.classifier(model), Classifier)
    return torch.cat([classifier.probabilities(history.rows(rows))[:, -1] for rows in chunks(history)])


def _corrected(model: Model, method: Method, shown: History, labels: Tensor, budget: int) -> float:
    """An oracle flips the first `budget` answers that contradict a firm entry in the true class's row."""
    wrong = (model.written_odds[shown.questions, labels[:, None]] - 0.5) * shown.values < 0
    flipped = History(
        shown.questions, torch.where(wrong & (wrong.cumsum(dim=1) <= budget), -shown.values, shown.values)
    )
    return share(_last_probabilities(model, method, flipped).argmax(dim=1) == labels)


def _hidden(model: Model, method: Method, test: Split) -> Tensor:
    """The questions about what is out of view, (N, Q)."""
    if method.answerer.looks and test.features.regions:
        return ~model.weights.of("own.answerer", RegionAnswerer).in_view(test.features.regions)
    return torch.zeros(len(test), len(model.card.questions), dtype=torch.bool)


def _steered(
    model: Model, method: Method, seen: Observation, shown: History, hidden: Tensor, labels: Tensor
) -> float | None:
    """Of the wrong verdicts, those that are right after up to three deciding questions, answered from the true row."""
    wrong = _last_probabilities(model, method, shown).argmax(dim=1) != labels
    history, labels, hidden = shown.rows(wrong), labels[wrong], hidden[wrong]
    if not len(labels):
        return None
    history, right = replace(history, added=torch.zeros_like(history.values).bool()), torch.zeros_like(labels).bool()
    for _ in range(DECIDING):
        rows, verdicts = (
            torch.zeros_like(hidden).scatter(1, history.questions, True),
            _last_probabilities(model, method, history).argmax(dim=1),
        )
        answers = seen.answers[wrong].scatter(1, history.questions, history.values)
        question = deciding_questions(model, method, answers, rows, verdicts, hidden)
        value = (model.written_odds[question, labels] - 0.5).sign() * (question >= 0)  # sometimes is "can't tell"
        columns = zip(vars(history).values(), (question.clamp_min(0), value, torch.ones_like(right)), strict=True)
        history = History(*(torch.cat([old, new[:, None]], dim=1) for old, new in columns))
        right |= _last_probabilities(model, method, history).argmax(dim=1) == labels
    return share(right)


def _has_reason(model: Model, method: Method, seen: Observation, shown: History) -> float | None:
    """Against a runner-up that is far behind."""
    shares, leaders = _last_probabilities(model, method, shown).topk(2)
    clear, answers = (shares[:, 1] < shares[:, 0] / 5).nonzero()[:REASONS_CHECKED, 0], seen.answers
    found = [bool(reasons(model, method, answers[row], *leaders[row].tolist())) for row in clear]
    return share(torch.tensor(found)) if found else None


def _agreement(
    model: Model, method: Method, seen: Observation, shown: History, labels: Tensor, attributes: Attributes
) -> dict[str, float] | None:
    """With the majority of the people who labelled the true class. Raw CLIP says Yes above its mean score."""
    pairs = attributes.counterparts(model.card.questions)
    has, truth = (
        torch.zeros(seen.scores.shape[1], dtype=torch.bool),
        torch.zeros_like(seen.scores, dtype=torch.bool),
    )
    has[list(pairs)], truth[:, list(pairs)] = True, attributes.present[list(pairs.values())].T[labels]
    compared = has[shown.questions] & (shown.values != 0)
    if not compared.any():
        return None
    ours, clip = seen.scores > 0, method.answerer.space(model).standard_scores(seen.embeddings) > 0
    answered = has & (seen.scores != 0)
    return {
        "compared_share": share(compared),
        "shown": share((ours == truth).gather(1, shown.questions)[compared]),
        "raw_clip_shown": share((clip == truth).gather(1, shown.questions)[compared]),
        "balanced_all": balanced_accuracy(ours[answered], truth[answered]),
        "raw_clip_balanced_all": balanced_accuracy(clip[answered], truth[answered]),
    }
