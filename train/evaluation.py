"""Runs a model's methods on test pictures, through the same code as the page."""

import time
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from ipcqa_core.card import DEFAULT_LENGTH
from ipcqa_core.classifiers import BayesTable, Classifier, Logistic
from ipcqa_core.errors import DataError
from ipcqa_core.history import History
from ipcqa_core.interview import Reading
from ipcqa_core.methods import Method
from ipcqa_core.model import Model
from ipcqa_core.playing import ask, ask_many, chunks, verdicts
from ipcqa_core.pursuit import sparse_codes
from ipcqa_core.recogniser import Recogniser
from ipcqa_train.attributes import Attributes
from ipcqa_train.measures import Verdicts, balanced_accuracy, choice_alone, interval, reader_test, share
from ipcqa_train.splits import Split

BAND = 0.3
CORRECTIONS = (1, 2, 3)


def judge(
    model: Model, method: Method, classifier: str | None, reading: Reading, history: History, labels: Tensor
) -> Verdicts:
    tops = [
        verdicts(model, method, classifier, reading.rows(rows), history.rows(rows)).max(dim=2)
        for rows in chunks(reading)
    ]
    return Verdicts(torch.cat([top.indices for top in tops]), torch.cat([top.values for top in tops]), labels)


def check_backbone(model: Model, test: Split) -> None:
    """Another backbone's embeddings can have the right width, but they lie nowhere near the training pictures."""
    mean = model.part("recogniser", Recogniser).mean
    if torch.cosine_similarity(test.embeddings.mean(dim=0), mean, dim=0) < 0.45:
        raise DataError(f"These embeddings were not made with the model's backbone, {model.card.backbone}.")


def evaluate(
    model: Model, test: Split, methods: Sequence[Method], attributes: Attributes | None = None
) -> dict[str, Any]:
    recogniser = model.part("recogniser", Recogniser)
    return {
        "model": model.name,
        "pictures": len(test),
        "linear_probe": share(recogniser.probe(test.embeddings).argmax(dim=1) == test.labels),
        "zero_shot": share(recogniser.zero_shot(test.embeddings).argmax(dim=1) == test.labels),
        "flagged_unfamiliar": share(~recogniser.familiar(test.embeddings)),
        "shared_training_seconds": model.card.shared_seconds,
        "methods": {
            method.name: _measure(model, method, test, attributes)
            for method in tqdm(methods, "Evaluating", leave=False, disable=None)
        },
    }


def _measure(model: Model, method: Method, test: Split, attributes: Attributes | None) -> dict[str, Any]:
    start = time.perf_counter()
    reading = method.read(model, test.embeddings)
    history = ask_many(model, method, reading)
    first = judge(model, method, None, reading, history, test.labels)
    seconds = time.perf_counter() - start
    judged = {method.classifiers[0]: first}
    judged |= {name: judge(model, method, name, reading, history, test.labels) for name in method.classifiers[1:]}
    result: dict[str, Any] = {
        "accuracy": first.accuracy(),
        "interval": {length: interval(value, len(test)) for length, value in first.accuracy().items()},
        "classifiers": {
            n: {"accuracy": v.accuracy(), "calibration_error": v.calibration_error()} for n, v in judged.items()
        },
        "training_seconds": model.card.methods[method.name].training_seconds,
        "milliseconds_per_picture": round(1000 * seconds / len(test), 3),
    }
    if method.querier is None:
        return result
    shown = history.first(DEFAULT_LENGTH)
    codes = sparse_codes(method.space(model).atoms, test.embeddings, shown.questions)[:, -1]
    result |= {"stop_when_sure": first.stopping(), "coefficients_within_band": share(codes.abs() < BAND)}
    result["choice_alone"] = choice_alone(shown, test.labels) if len(test) > 1 else None
    if reading.binary:
        result |= _faithfulness(method.classifier(model), shown, test.labels)
    if reading.binary and not method.answerer.supervised:
        result["reader_test"] = reader_test(model.written_odds, shown, test.labels)
        result["after_corrections"] = {str(k): _corrected(model, method, reading, test.labels, k) for k in CORRECTIONS}
        if attributes is not None:
            result["attribute_agreement"] = _agreement(model, method, reading, shown, test.labels, attributes)
    return result


def _faithfulness(classifier: Classifier, shown: History, labels: Tensor) -> dict[str, float]:
    def guesses(history: History) -> Tensor:
        return torch.cat([classifier.logits(history.rows(rows))[:, -1].argmax(dim=1) for rows in chunks(history)])

    reversed_guesses = guesses(History(shown.questions, -shown.values))
    return {
        "yes_share": share(shown.values > 0),
        "answers_hidden": share(_with_hidden_answers(classifier, shown).argmax(dim=1) == labels),
        "answers_reversed": share(reversed_guesses == labels),
        "verdicts_surviving_reversal": share(reversed_guesses == guesses(shown)),
    }


def _with_hidden_answers(classifier: Classifier, shown: History) -> Tensor:
    """The classifier sees which questions were asked, and each answer as half Yes, half No."""
    if isinstance(classifier, BayesTable):  # P(Yes) + P(No) is 1 for every class
        return classifier.likelihoods(shown.questions, torch.zeros_like(shown.values)).log().sum(dim=1)
    assert isinstance(classifier, Logistic)
    yes, no = (classifier.summed(History(shown.questions, torch.full_like(shown.values, v))) for v in (1.0, -1.0))
    return classifier.head((yes + no) / 2)


def _corrected(model: Model, method: Method, reading: Reading, labels: Tensor, budget: int) -> float:
    """An oracle flips the first `budget` answers that contradict a firm entry in the true class's row."""
    right, length = [], min(DEFAULT_LENGTH, method.max_length(model))
    for rows in chunks(reading):
        classes, left = labels[rows], torch.full_like(labels[rows], budget)

        def oracle(
            step: int, question: Tensor, value: Tensor, classes: Tensor = classes, left: Tensor = left
        ) -> Tensor:
            flip = ((model.written_odds[question, classes] - 0.5) * value < 0) & (left > 0)
            left -= flip.long()
            return torch.where(flip, -value, value)

        history = ask(model, method, reading.rows(rows), overrule=oracle, length=length)
        right.append(method.classifier(model).logits(history)[:, -1].argmax(dim=1) == classes)
    return share(torch.cat(right))


def _agreement(
    model: Model, method: Method, reading: Reading, shown: History, labels: Tensor, attributes: Attributes
) -> dict[str, float] | None:
    """With the majority of the people who labelled the true class. Raw CLIP says Yes above its mean score."""
    pairs = attributes.counterparts(model.card.questions)
    has, truth = (
        torch.zeros(reading.scores.shape[1], dtype=torch.bool),
        torch.zeros_like(reading.scores, dtype=torch.bool),
    )
    has[list(pairs)], truth[:, list(pairs)] = True, attributes.present[list(pairs.values())].T[labels]
    compared = has[shown.questions]
    if not compared.any():
        return None
    ours, clip = reading.scores > 0, method.space(model).standard_scores(reading.embeddings) > 0
    return {
        "compared_share": share(compared),
        "shown": share((ours == truth).gather(1, shown.questions)[compared]),
        "raw_clip_shown": share((clip == truth).gather(1, shown.questions)[compared]),
        "balanced_all": balanced_accuracy(ours[:, has], truth[:, has]),
        "raw_clip_balanced_all": balanced_accuracy(clip[:, has], truth[:, has]),
    }
