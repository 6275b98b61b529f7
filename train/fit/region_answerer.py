"""Our answerer, fitted to the question table wherever a question's region is in view. It is never told the class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from ipcqa_assets import QUESTIONS, rows_of
from ipcqa_core.answerers.region_qa import RegionQA, region_inputs
from ipcqa_core.models.card import Card
from ipcqa_core.support.names import words
from ipcqa_core.vision.colours import BINS, HUES, TONES, hue_bins
from ipcqa_core.vision.patch_encoder import TOKEN_WIDTH
from ipcqa_core.vision.regions import Regions
from ipcqa_train.fit.linear import class_centres, whitener
from ipcqa_train.fit.optimiser import minimise, scaled_steps

HIDDEN, STEPS, RATE, DECAY, DROPOUT = 768, 2000, 4e-3, 0.1, 0.2
MOST_WEIGHTS = 900_000  # so that five of them, averaged, fit into the 10 MB of a Space's file
BATCH_REGIONS, MOST_PICTURES = 1440, 384
COLOUR_SCALE = 8.0  # of the histogram, beside whitened tokens
ROWS_PER_DIRECTION, COLOUR_DAMPING = 4, 0.75
YES_WEIGHT = 4.0  # traits are rare
SOMETIMES_ODDS, SALIENCE_SLOPE = -1.5, 3.0  # log odds for a usual picture of its class, and per deviation
RECOLOURED_SHARE, LEAST_TURN = 0.35, HUES // 4
# A hue must cover as much as in all but this share of the pictures that should have it, within these limits.
PALEST, LEAST_SHARES = 0.03, (0.01, 0.15)


@dataclass(frozen=True)
class Lessons:
    regions: Regions
    targets: Tensor  # (N, Q): as `picture_targets` gives them, or NaN where nothing is known
    weights: Tensor  # (N,): how often each is drawn


def regions_asked(card: Card) -> Tensor:
    """For each question, (Q,). The first word that names one of the model's regions decides."""
    regions = {region.name: number for number, region in enumerate(card.anatomy.regions)}
    named = {row["word"]: regions.get(row["region"], 0) for row in rows_of(QUESTIONS / "bird_regions.csv")}
    return torch.tensor([next((named[word] for word in words(text) if word in named), 0) for text in card.questions])


def picture_targets(written: Tensor, labels: Tensor, salience: Tensor) -> Tensor:
    """P(Yes) for each picture, (N, Q), from its class's row in `written`, (Q, C).

    Where the row says "sometimes", CLIP's `salience` against the class's other pictures decides. One value for the
    whole class would teach that every camel has a rider.
    """
    odds, unusual = written.T[labels], salience - class_centres(salience, labels)[labels]
    return torch.where(odds == 0.5, (SALIENCE_SLOPE * unusual + SOMETIMES_ODDS).sigmoid(), odds.round())


def recoloured(colours: Tensor) -> Tensor:
    """Histograms, (B, R, BINS), with each picture's hues turned far round the colour wheel."""
    turns = TONES * torch.randint(LEAST_TURN, HUES - LEAST_TURN + 1, (len(colours), 1))
    bins = torch.arange(BINS)
    moved = torch.where(bins < HUES * TONES, (bins + turns) % (HUES * TONES), bins)
    return colours.gather(2, moved[:, None].expand_as(colours))


def fit_region_answerer(card: Card, lessons: Lessons) -> RegionQA:
    width = min(HIDDEN, MOST_WEIGHTS // (TOKEN_WIDTH + BINS + len(card.questions)))
    answerer, targets = RegionQA(len(card.questions), len(card.anatomy.regions), width), lessons.targets
    answerer.region[:] = regions_asked(card)
    answerer.hues[:] = torch.stack([hue_bins(question) for question in card.questions])
    answerer.least_presence[()] = card.search.in_view
    in_view, is_hue = answerer.in_view(lessons.regions), answerer.hues.any(dim=1)
    shares = torch.where(in_view & (targets == 1), answerer.hue_shares(lessons.regions), torch.nan)
    answerer.least_share[:] = shares.nanquantile(PALEST, dim=0).nan_to_num(LEAST_SHARES[1] / 3).clamp(*LEAST_SHARES)

    inputs = region_inputs(lessons.regions)
    mean = F.pad(inputs[..., :TOKEN_WIDTH].mean(dim=0), (0, BINS))  # (R, width + BINS)
    spread = (inputs[:: len(inputs) // 4000 + 1] - mean)[..., :TOKEN_WIDTH].flatten(0, 1)
    # Few pictures span few directions: whitening would blow up the others, and the colours drown the tokens.
    damping = max(1, ROWS_PER_DIRECTION * TOKEN_WIDTH / len(spread))
    whiten = torch.block_diag(whitener(spread, damping), COLOUR_SCALE / damping**COLOUR_DAMPING * torch.eye(BINS))
    inputs = inputs.sub_(mean) @ whiten
    weights = torch.where(targets == 1, YES_WEIGHT, 1)
    targets, weights = targets.nan_to_num(), weights * (in_view & ~targets.isnan())
    answerer.heads.bias.data[:] = (((targets * weights).sum(dim=0) + 0.5) / (weights.sum(dim=0) + 1)).logit()
    batch = min(BATCH_REGIONS // len(card.anatomy.regions), MOST_PICTURES)
    turned = slice(round(RECOLOURED_SHARE * batch))

    def loss(_: float) -> Iterator[Tensor]:
        rows = torch.multinomial(lessons.weights, batch, replacement=True)
        seen, wanted, counted = inputs[rows], targets[rows], weights[rows]
        # DINOv2 sees yellow in a grey photo. Copies whose pixels have lost a hue teach that its tokens are not enough.
        seen[turned, :, TOKEN_WIDTH:] = recoloured(seen[turned, :, TOKEN_WIDTH:])
        counted[turned] *= ~is_hue | (wanted[turned] > 0)
        wanted[turned] *= ~is_hue
        hidden = _dropped(answerer.hidden(_dropped(seen)))
        yield F.binary_cross_entropy_with_logits(answerer.own(answerer.heads(hidden)), wanted, counted)

    minimise("Answerer", {answerer: RATE}, loss, scaled_steps(STEPS, len(targets)), DECAY)
    answerer.requires_grad_(False)
    answerer.trunk.weight[:] = answerer.trunk.weight @ whiten.T
    answerer.offsets.sub_(answerer.trunk(mean))
    return answerer


def averaged(answerers: Sequence[RegionQA]) -> RegionQA:
    """Their hidden layers side by side, which gives the mean of their log odds. The rest is the first one's."""
    states = [answerer.state_dict() for answerer in answerers]
    state = states[0] | {
        name: torch.cat([own[name] for own in states], dim)
        for name, dim in {"trunk.weight": 0, "offsets": 1, "heads.weight": 1}.items()
    }
    state["heads.weight"] /= len(states)
    state["heads.bias"] = torch.stack([own["heads.bias"] for own in states]).mean(dim=0)
    return RegionQA.restore(state).finished()


def _dropped(values: Tensor) -> Tensor:
    """Dropout with one mask for all regions of a picture: drawing the masks would be most of the work."""
    return values * F.dropout(torch.ones_like(values[:, :1]), DROPOUT)
