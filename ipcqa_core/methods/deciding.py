"""The question that a person should answer next: the one that best separates the leading candidates."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.region_qa import RegionQA
from ipcqa_core.methods.record import ExplanationRecord
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.queriers.tuned_ip_omp import EVIDENCE_SCALE
from ipcqa_core.vision.regions import REGIONS, part_of

RIVALS = 5


def deciding_questions(model: Model, method: Method, probabilities: Tensor, unfit: Tensor) -> Tensor:
    """For each row of (B, C), a question or -1. `unfit`, (B, Q), marks those that are asked or out of view.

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


def unfit_questions(model: Model, method: Method, explanation: ExplanationRecord) -> Tensor:
    """Shape (1, Q)."""
    texts, asked = method.answerer.questions(model), {step.question for step in explanation.steps}
    unfit = torch.tensor([[text in asked for text in texts]])
    if method.answerer.looks:
        hidden = [index for index in range(len(REGIONS)) if part_of(index) in explanation.out_of_view]
        unfit |= torch.isin(required(model.weights.region_answerer, RegionQA).region, torch.tensor(hidden))
    return unfit
