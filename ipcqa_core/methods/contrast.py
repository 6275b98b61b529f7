"""Why not another class?"""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from ipcqa_core.classifiers.bayes import chance_of
from ipcqa_core.methods.deciding import answers_of, out_of_view, yes_or_no_method
from ipcqa_core.methods.record import ExplanationRecord
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.support.names import index_of

LEAST_FACTOR = 1.2  # by which an answer must favour the verdict over the rival, to be cited
MOST_UNSHOWN = 4


@dataclass(frozen=True)
class Difference:
    """How often each of the two classes gives this answer, by the Bayes table."""

    question: str
    answer: bool
    verdict_share: float
    rival_share: float
    shown: bool = False  # among the explanation's rows


@dataclass(frozen=True)
class Contrast:
    verdict: str
    rival: str
    against: tuple[Difference, ...]  # the rows that speak against the rival, then the strongest other answers that do
    separating: Difference | None  # the best question that is no row, with the answer that would favour the verdict


def contrast(model: Model, explanation: ExplanationRecord, rival_name: str) -> Contrast:
    method, card = yes_or_no_method(model, explanation), model.card
    verdict = card.class_ids.index(explanation.class_id)
    rival = index_of(rival_name, "class", card.class_ids, card.labels)
    table, written = method.answerer.bayes_table(model), method.answerer.written_odds(model)
    texts, rows = list(explanation.all_answers), {step.question for step in explanation.steps}

    def differences(questions: Iterable[int], values: Tensor) -> list[Difference]:
        ours, theirs = chance_of(values, table.yes.T[[verdict, rival]]).tolist()
        return [Difference(texts[n], bool(values[n] > 0), ours[n], theirs[n], texts[n] in rows) for n in questions]

    answers = answers_of(explanation)
    cited = reasons(model, method, answers, verdict, rival)
    cited = [n for n in cited if texts[n] in rows] + [n for n in cited if texts[n] not in rows][:MOST_UNSHOWN]
    gaps = table.yes[:, verdict] - table.yes[:, rival]
    widths = gaps * (written[:, verdict] - written[:, rival])
    unfit = out_of_view(model, explanation) | torch.tensor([text in rows for text in texts])
    widest = widths.masked_fill(unfit, 0).max(dim=0)
    separating = differences([int(widest.indices)], gaps.sign())[0] if widest.values > 0 else None
    return Contrast(card.labels[verdict], card.labels[rival], tuple(differences(cited, answers)), separating)


def reasons(model: Model, method: Method, answers: Tensor, verdict: int, rival: int) -> list[int]:
    """The answers of (Q,) that count against the rival, strongest first, unless the written table objects."""
    ours, theirs = chance_of(answers, method.answerer.bayes_table(model).yes.T[[verdict, rival]])
    written = chance_of(answers, method.answerer.written_odds(model).T[[verdict, rival]])
    factors = (ours / theirs * (written[0] >= written[1])).sort(descending=True)
    return factors.indices[factors.values >= LEAST_FACTOR].tolist()
