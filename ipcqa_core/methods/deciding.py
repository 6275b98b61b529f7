"""The question that a person should answer next: the one that best separates the leading candidates."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.region_qa import RegionAnswerer
from ipcqa_core.classifiers.bayes import chance_of
from ipcqa_core.classifiers.history import value_of
from ipcqa_core.errors import UsageError
from ipcqa_core.methods.record import ExplanationRecord
from ipcqa_core.methods.registry import Method, find_method
from ipcqa_core.models.model import Model

RIVALS, CONCRETENESS = 5, 0.25


def deciding_questions(
    model: Model, method: Method, answers: Tensor, rows: Tensor, verdicts: Tensor, unfit: Tensor
) -> Tensor:
    """For each verdict, (B,), a question or -1. Of all the `answers`, `rows` marks those on show. The rest is (B, Q).

    Whoever answers doubts the verdict. So it is the question that would raise its rivals most, each if it is the true
    class and the person answers by its written row. A rival is as likely as the rows and the whole case together say.
    """
    table, shown = method.answerer.bayes_table(model), answers * rows
    evidence = (shown > 0).float() @ table.log_yes + (shown < 0).float() @ table.log_no
    whole_case = method.answerer.whole_case(model, answers)
    likely = (evidence if whole_case is None else (evidence + whole_case) / 2).scatter(1, verdicts[:, None], torch.inf)
    odds, leaders = likely.topk(min(1 + RIVALS, likely.shape[1]))  # (B, K), the verdict first
    before = evidence.gather(1, leaders).softmax(dim=1)
    replies = (method.answerer.written_odds(model).T[leaders] - 0.5).sign()  # (B, K, Q); sometimes is "can't tell"
    likelihoods = chance_of(replies[:, :, None], table.yes.T[leaders][:, None])
    after = F.normalize(likelihoods * before[:, None, :, None], p=1, dim=2, eps=1e-30)  # (B, true, K, Q)
    rises = after.diagonal(dim1=1, dim2=2).mT.sqrt() - before.sqrt()[..., None]  # roots, or far rivals would not count
    gains = (odds[:, 1:].softmax(dim=1)[..., None] * rises[:, 1:]).sum(dim=1)
    if method.answerer.looks:  # a vague question is hard on a person too
        gains *= model.dictionary.concreteness**CONCRETENESS
    best = gains.masked_fill(rows | unfit | (replies == replies[:, :1]).all(dim=1), 0).max(dim=1)
    return torch.where(best.values > 0, best.indices, -1)


def deciding_by_length(model: Model, explanation: ExplanationRecord, lengths: Sequence[int]) -> list[str | None]:
    method, texts = yes_or_no_method(model, explanation), list(explanation.all_answers)
    stages = [explanation.stages[length - 1] for length in lengths]
    rows = torch.tensor(
        [[text in asked for text in texts] for asked in ({s.question for s in stage.steps} for stage in stages)]
    )
    verdicts = torch.tensor([model.card.class_ids.index(stage.guesses[0].class_id) for stage in stages])
    answers, hidden = answers_of(explanation).expand_as(rows), out_of_view(model, explanation)
    questions = deciding_questions(model, method, answers, rows, verdicts, hidden)
    return [texts[question] if question >= 0 else None for question in questions.tolist()]


def answers_of(explanation: ExplanationRecord) -> Tensor:
    return torch.tensor([value_of(answer) for answer in explanation.all_answers.values()])


def yes_or_no_method(model: Model, explanation: ExplanationRecord) -> Method:
    if not (method := find_method(model, explanation.method)).answerer.binary:
        raise UsageError(f"The method {method.name} has no Yes or No answers to weigh against a class.")
    return method


def out_of_view(model: Model, explanation: ExplanationRecord) -> Tensor:
    """The questions about such a part, (Q,)."""
    if not explanation.out_of_view:
        return torch.zeros(len(explanation.all_answers), dtype=torch.bool)
    hidden = torch.tensor([region.pin in explanation.out_of_view for region in model.card.anatomy.regions])
    return hidden[model.weights.of("own.answerer", RegionAnswerer).region.long()]
