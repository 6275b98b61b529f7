"""The question that a person should answer next: the one that best separates the leading candidates."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_core.answerers.region_qa import RegionQA
from ipcqa_core.methods.record import ExplanationRecord
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.models.weights import required
from ipcqa_core.queriers.information import entropy
from ipcqa_core.vision.regions import REGIONS, part_of

RIVALS = 5
LEAST_INFORMATION = 0.01  # nats


def deciding_questions(model: Model, method: Method, probabilities: Tensor, unfit: Tensor) -> Tensor:
    """For each row of (B, C), a question or -1. `unfit`, (B, Q), marks those that are asked or out of view.

    Whoever answers doubts the verdict, so it gets half of the weight however sure it is.
    """
    shares, leaders = probabilities.topk(min(1 + RIVALS, probabilities.shape[1]), dim=1)
    rivals = F.normalize(shares[:, 1:].clamp_min(1e-30).sqrt(), p=1, dim=1, eps=1e-30)
    weights = F.pad(rivals, (1, 0), value=1)[..., None] / 2  # (B, candidates, 1)
    # A person answers as the written table has it, and the answer counts as the fitted one has it.
    fitted = method.answerer.bayes_table(model).yes
    gains = [_information(table.T[leaders], weights) for table in (fitted, method.answerer.written_odds(model))]
    best = torch.minimum(*gains).masked_fill(unfit, 0).max(dim=1)
    return torch.where(best.values > LEAST_INFORMATION, best.indices, -1)


def _information(yes: Tensor, weights: Tensor) -> Tensor:
    return entropy((weights * yes).sum(dim=1)) - (weights * entropy(yes)).sum(dim=1)


def unfit_questions(model: Model, method: Method, explanation: ExplanationRecord) -> Tensor:
    """Shape (1, Q)."""
    texts, asked = method.answerer.questions(model), {step.question for step in explanation.steps}
    unfit = torch.tensor([[text in asked for text in texts]])
    if method.answerer.looks:
        hidden = [index for index in range(len(REGIONS)) if part_of(index) in explanation.out_of_view]
        unfit |= torch.isin(required(model.weights.region_answerer, RegionQA).region, torch.tensor(hidden))
    return unfit
