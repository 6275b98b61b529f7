"""The question that a person should answer next: the one that best separates the leading candidates."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.region_qa import RegionQA
from ipcqa_core.classifiers.base import Classifier
from ipcqa_core.classifiers.history import History, value_of
from ipcqa_core.errors import UsageError
from ipcqa_core.methods.record import ExplanationRecord
from ipcqa_core.methods.registry import Method, find_method
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.queriers.tuned_ip_omp import EVIDENCE_SCALE
from ipcqa_core.vision.regions import REGIONS, part_of

RIVALS = 5


def deciding_questions(model: Model, method: Method, probabilities: Tensor, unfit: Tensor) -> Tensor:
    """For each row of (B, C), a question or -1. `unfit` is (B, Q).

    Whoever answers doubts the verdict. So it is the question that would raise its rivals most, each if it is the true
    class and the person answers by its written row.
    """
    shares, leaders = probabilities.topk(min(1 + RIVALS, probabilities.shape[1]), dim=1)
    before = F.normalize(shares.clamp_min(1e-30), p=1, dim=1)  # (B, K)
    answers = (method.answerer.written_odds(model).T[leaders] - 0.5).sign()  # (B, K, Q); sometimes is "can't tell"
    likelihoods = 0.5 + answers[:, :, None] * (method.answerer.bayes_table(model).yes.T[leaders][:, None] - 0.5)
    after = (EVIDENCE_SCALE * likelihoods.log() + before.log()[:, None, :, None]).softmax(dim=2)  # (B, true, K, Q)
    rises = after.diagonal(dim1=1, dim2=2).mT.sqrt() - before.sqrt()[..., None]  # roots, or far rivals would not count
    gains = (F.normalize(before[:, 1:].sqrt(), p=1, dim=1, eps=1e-30)[..., None] * rises[:, 1:]).sum(dim=1)
    best = gains.masked_fill(unfit | (answers == answers[:, :1]).all(dim=1), 0).max(dim=1)
    return torch.where(best.values > 0, best.indices, -1)


def deciding_by_length(model: Model, explanation: ExplanationRecord, lengths: Sequence[int]) -> list[str | None]:
    method = find_method(model, explanation.method)
    history, texts = history_of(model, method, explanation, lengths), method.answerer.questions(model)
    judge = required(method.classifier(model, explanation.classifier), Classifier)
    last_rows = [len(explanation.stages[length - 1].steps) - 1 for length in lengths]
    probabilities = judge.probabilities(history)[torch.arange(len(lengths)), last_rows]
    questions = deciding_questions(model, method, probabilities, unfit_questions(model, method, explanation, history))
    return [texts[question] if question >= 0 else None for question in questions.tolist()]


def history_of(model: Model, method: Method, explanation: ExplanationRecord, lengths: Sequence[int]) -> History:
    """The rows at each of the lengths. The shorter ones are filled up with their last."""
    if not method.answerer.binary:
        raise UsageError(f"The method {method.name} has no Yes or No answers to weigh against a class.")
    numbers = {text: number for number, text in enumerate(method.answerer.questions(model))}
    stages = [explanation.stages[length - 1].steps for length in lengths]
    most = max(map(len, stages))
    stages = [steps + steps[-1:] * (most - len(steps)) for steps in stages]
    return History(
        torch.tensor([[numbers[step.question] for step in steps] for steps in stages]),
        torch.tensor([[value_of(step.answer) for step in steps] for steps in stages]),
        torch.arange(most) >= torch.tensor(lengths)[:, None],
    )


def unfit_questions(model: Model, method: Method, explanation: ExplanationRecord, history: History) -> Tensor:
    """Those that are asked or out of view, (B, Q)."""
    unfit = torch.zeros(len(history), len(method.answerer.questions(model)), dtype=torch.bool)
    if method.answerer.looks:
        hidden = [index for index in range(len(REGIONS)) if part_of(index) in explanation.out_of_view]
        unfit |= torch.isin(required(model.weights.region_answerer, RegionQA).region, torch.tensor(hidden))
    return unfit.scatter(1, history.questions, True)
