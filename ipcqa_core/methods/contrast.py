"""Why not another class?"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ipcqa_core.classifiers.base import Classifier
from ipcqa_core.classifiers.history import History
from ipcqa_core.methods.deciding import history_of, unfit_questions
from ipcqa_core.methods.record import ExplanationRecord
from ipcqa_core.methods.registry import Method, find_method
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.support.names import index_of

LEAST_FACTOR = 1.2  # by which an answer must favour the verdict over the rival, to be cited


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
    history = history_of(model, method, explanation, [explanation.length])
    verdict = card.class_ids.index(explanation.class_id)
    rival = index_of(rival_name, "class", card.class_ids, card.labels)
    table, texts, written = (
        method.answerer.bayes_table(model),
        method.answerer.questions(model),
        method.answerer.written_odds(model),
    )
    written_gaps, gaps = written[:, verdict] - written[:, rival], table.yes[:, verdict] - table.yes[:, rival]

    def difference(question: int, value: float) -> Difference:
        shares = table.likelihoods(torch.tensor(question), torch.tensor(value))
        return Difference(texts[question], value > 0, float(shares[verdict]), float(shares[rival]))

    classifier = required(method.classifier(model, explanation.classifier), Classifier)
    against = [difference(*pair) for pair in reasons(model, method, classifier, history, verdict, rival)]
    widths = (gaps * written_gaps).masked_fill(unfit_questions(model, method, explanation, history)[0], 0)
    widest = int(widths.argmax())
    separating = difference(widest, float(gaps[widest].sign())) if widths[widest] > 0 else None
    return Contrast(card.labels[verdict], card.labels[rival], tuple(against), separating)


def reasons(
    model: Model, method: Method, classifier: Classifier, history: History, verdict: int, rival: int
) -> list[tuple[int, float]]:
    """The rows that count against the rival, strongest first, if the written table has that difference too."""
    questions, values, pulls = history.questions[0], history.values[0], _pulls(classifier, history, verdict, rival)
    cited = pulls > math.log(LEAST_FACTOR)
    for table in (method.answerer.written_odds(model), method.answerer.bayes_table(model).yes):
        cited &= (table[questions, verdict] - table[questions, rival]) * values > 0
    return [(int(questions[n]), float(values[n])) for n in pulls.argsort(descending=True) if cited[n]]


def _pulls(classifier: Classifier, history: History, verdict: int, rival: int) -> Tensor:
    """How much of the verdict's lead over the rival, in log odds, goes if each row is left out. Shape (T,)."""
    count = history.questions.shape[1]
    logits = classifier(
        History(history.questions.expand(count + 1, -1), history.values * (1 - torch.eye(count + 1, count)))
    )
    leads = (logits[:, -1, verdict] - logits[:, -1, rival]) / classifier.calibration_of(history)[0, -1, 0]
    return leads[-1] - leads[:-1]
