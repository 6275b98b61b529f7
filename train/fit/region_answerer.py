"""Our answerer, fitted to the question table wherever a question's region is in view."""

from collections.abc import Sequence
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_assets import QUESTIONS, rows_of
from ipcqa_core.answerers.region_qa import COLOUR_SCALE, RegionQA, head_inputs, witness_inputs
from ipcqa_core.support.names import words
from ipcqa_core.vision.colours import HUE_WORDS, hue_bins
from ipcqa_core.vision.patch_encoder import TOKEN_WIDTH
from ipcqa_core.vision.regions import REGIONS, Regions
from ipcqa_train.fit.linear import fit_linear, whitener

PENALTY = 3.0
SOMETIMES_WEIGHT = 0.3  # such a label says little about one picture
PLAIN_COLOURS = {"black", "white", "grey", "gray"}
# The witness's evidence counts double, and may be slightly against a colour before it overrules the head.
WITNESS_SCALE, WITNESS_SLACK = 2.0, 1.0
# A hue must cover as much as in all but this share of the pictures that should have it, within these limits.
PALEST, LEAST_SHARES = 0.05, (0.01, 0.15)
BORROWED_DOUBT = 3.0  # log odds that the witness must give before it says Yes alone
PIXEL_SHARE = 0.5


def bird_regions(questions: Sequence[str]) -> Tensor:
    """The first word that names a region decides."""
    named = {row["word"]: list(REGIONS).index(row["region"]) for row in rows_of(QUESTIONS / "bird_regions.csv")}
    return torch.tensor([next((named[word] for word in words(text) if word in named), 0) for text in questions])


def colours_of(question: str) -> set[str]:
    return (PLAIN_COLOURS | HUE_WORDS.keys()) & set(words(question))


def _colour_mates(questions: Sequence[str], odds: Tensor) -> dict[int, list[int]]:
    """For each question that no picture affirms: those about the same single colour that some picture does."""
    colours = list(map(colours_of, questions))
    shown = (odds > 0.5).any(dim=0).tolist()
    return {
        own: [other for other, theirs in enumerate(colours) if shown[other] and len(theirs) == 1 and theirs == colour]
        for own, colour in enumerate(colours)
        if not shown[own]
    }


def fit_region_answerer(questions: Sequence[str], regions: Regions, odds: Tensor, strangers: bool) -> RegionQA:
    """`odds` holds the table's row for each picture, (N, Q). With `strangers` it must also serve other classes."""
    answerer = RegionQA(len(questions)).requires_grad_(False)
    if regions.tokens.shape[1] > 1:
        answerer.region[:] = bird_regions(questions)
    answerer.hues[:] = torch.stack([hue_bins(question) for question in questions])
    answerer.witnessed[:] = torch.tensor([bool(colours_of(question)) for question in questions])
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
    if strangers:  # the head also reads the species, and would deny a plain colour on one that is new to it
        own = answerer.witnessed > 0
        pixels = F.pad(answerer.witness.weight[own] / COLOUR_SCALE, (TOKEN_WIDTH, 0))
        answerer.head.weight[own] = torch.lerp(answerer.head.weight[own], pixels, PIXEL_SHARE)
        answerer.head.bias[own] = torch.lerp(
            answerer.head.bias[own], answerer.witness.bias[own] - BORROWED_DOUBT, PIXEL_SHARE
        )
    if regions.tokens.shape[1] > 1:
        for question, mates in _colour_mates(questions, odds).items():
            _borrow(answerer, question, mates)
    return answerer


def _borrow(answerer: RegionQA, question: int, mates: list[int]) -> None:
    """A colour looks alike on any part. Only the witness is shared, since the other head also reads the species."""
    if mates:
        for name in ("weight", "bias"):
            getattr(answerer.witness, name)[question] = getattr(answerer.witness, name)[mates].mean(dim=0)
        answerer.head.weight[question] = F.pad(answerer.witness.weight[question] / COLOUR_SCALE, (TOKEN_WIDTH, 0))
        answerer.head.bias[question] = answerer.witness.bias[question] - BORROWED_DOUBT
        answerer.least_share[question] = LEAST_SHARES[1]
