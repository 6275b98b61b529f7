"""Our answerer, fitted to the question table wherever a question's region is in view."""

from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_assets import QUESTIONS, rows_of
from ipcqa_core.answerers.region_qa import RegionQA, head_inputs, witness_inputs
from ipcqa_core.support.names import words
from ipcqa_core.vision.colours import hue_bins
from ipcqa_core.vision.regions import REGIONS, Regions
from ipcqa_train.fit.linear import fit_linear, whitener

PENALTY = 3.0
SOMETIMES_WEIGHT = 0.3  # such a label says little about one picture
PLAIN_COLOURS = {"black", "white", "grey", "gray"}
# The witness's evidence counts double, and may be slightly against a colour before it overrules the head.
WITNESS_SCALE, WITNESS_SLACK = 2.0, 1.0
# A hue must cover as much as in all but this share of the pictures that should have it, within these limits.
PALEST, LEAST_SHARES = 0.05, (0.01, 0.15)


def bird_regions(questions: Sequence[str]) -> Tensor:
    """The first word that names a region decides."""
    named = {row["word"]: list(REGIONS).index(row["region"]) for row in rows_of(QUESTIONS / "bird_regions.csv")}
    return torch.tensor([next((named[word] for word in words(text) if word in named), 0) for text in questions])


def fit_region_answerer(questions: Sequence[str], regions: Regions, odds: Tensor) -> RegionQA:
    """`odds` holds the table's row for each picture, (N, Q)."""
    answerer = RegionQA(len(questions)).requires_grad_(False)
    if regions.tokens.shape[1] > 1:
        answerer.region[:] = bird_regions(questions)
    answerer.hues[:] = torch.stack([hue_bins(question) for question in questions])
    answerer.witnessed[:] = answerer.hues.any(dim=1) | torch.tensor(
        [bool(PLAIN_COLOURS & set(words(q))) for q in questions]
    )
    in_view, targets = answerer.in_view(regions), torch.where(odds == 0.5, odds, odds.round())
    weights = torch.where(odds == 0.5, SOMETIMES_WEIGHT, 1) * in_view
    usual = (((targets * weights).sum(dim=0) + 0.5) / (weights.sum(dim=0) + 1)).clamp(0.005, 0.995).logit()
    for layer, inputs in ((answerer.head, head_inputs(regions)), (answerer.witness, witness_inputs(regions))):
        for region in answerer.region.unique():
            own, seen = answerer.region == region, inputs[:, int(region)]
            loss = partial(
                F.binary_cross_entropy_with_logits, target=targets[:, own], weight=weights[:, own], reduction="sum"
            )
            layer.weight[own], layer.bias[own] = fit_linear(seen, whitener(seen), usual[own], loss, PENALTY)
    answerer.witness.weight.mul_(WITNESS_SCALE)
    answerer.witness.bias.sub_(usual).mul_(WITNESS_SCALE).add_(WITNESS_SLACK)
    shares = torch.where(in_view & (odds > 0.5), answerer.hue_shares(regions), torch.nan)
    answerer.least_share[:] = shares.nanquantile(PALEST, dim=0).nan_to_num(LEAST_SHARES[1] / 3).clamp(*LEAST_SHARES)
    return answerer
