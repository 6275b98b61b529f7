"""The log odds of a claim about one picture. CLIP is never asked for a score, only to choose among rivals."""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import mean

import torch
from torch import Tensor

from ipcqa_core.methods.familiarity import familiar
from ipcqa_core.methods.free.kinds import Identity, embedded, odds_of
from ipcqa_core.methods.free.lexicon import (
    COLOURS,
    FACTS,
    KINDS,
    NUMBERS,
    OPPOSITES,
    PARENTS,
    PART_REGIONS,
    ROLES,
    TOPIC_OF,
    UNDER,
    facts_of,
)
from ipcqa_core.methods.free.paint import Paint
from ipcqa_core.methods.free.reading import Claim
from ipcqa_core.methods.free.table import Table
from ipcqa_core.methods.free.terms import Term
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.focus import Focus
from ipcqa_core.vision.locator import IN_VIEW
from ipcqa_core.vision.recogniser import CLIP_SCALE
from ipcqa_core.vision.regions import REGIONS
from ipcqa_core.vision.sight import Sight

CERTAIN = 4.0  # no witness counts for more, in log odds
# The share of an area at which a colour is as likely to be named as not.
MOST, SOME = 0.2, 0.04
BLURRED = 1.0  # `Paint.detail`
SMALL_PARTS = {"bill", "mouth", "eye", "leg", "claw"}  # they fill little of their patches
BESIDE = {"there", "see", "near", "have", "some"}  # cues that a thing need not be the subject
PATTERNS = {"striped", "spotted"}
STATES = {"open", "closed", "wet", "dry"}  # the table knows classes, not moments
HEAD_START = 2.0  # one of many rivals holds a small share even when it is in the picture
COMPANY = 5.0  # the same for a thing that need not be the subject
HUES = [colour for colour in COLOURS if ROLES[colour] == "colour"]


def bounded(odds: float) -> float:
    return max(-CERTAIN, min(odds, CERTAIN))


def _against(share: float, needed: float) -> float:
    return bounded(2 * math.log(max(share, 1e-4) / needed))


def _a(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


class Judge:
    def __init__(self, model: Model, method: Method, backbone: Backbone, sight: Sight, focus: Focus) -> None:
        self.model, self.method, self.backbone, self.sight, self.focus = model, method, backbone, sight, focus
        self.identity = Identity(model, method, backbone, sight, focus.features)
        self.table = Table(model, method, focus.features, self.identity.universe.names)
        self.paint = Paint(sight, focus, model.weights.locator)
        self.embedding = focus.features.embeddings[0]

    def odds(self, claim: Claim) -> float:
        """A claim is as likely as its least likely piece. Zero is no opinion."""
        if self.is_hidden(claim):
            return -CERTAIN if "see" in claim.cues else 0.0
        pieces = [self._thing(claim)] if claim.head and not (claim.modifiers and "the" in claim.cues) else []
        pieces += [self._colour(claim, term) for term in claim.said("colour")]
        pieces += [self._quality(claim, term) for term in claim.said("quality")]
        pieces += [self._count(claim, term) for term in claim.said("number")]
        if unknown := claim.said("other"):
            pieces.append(self._unlisted(claim, " ".join(term.text for term in unknown)))
        return bounded(min(pieces, default=0.0))

    def region(self, claim: Claim) -> int | None:
        """Where the locator looks for a bird's part: the clearest of the regions that it covers."""
        regions = self.focus.features.regions
        if (
            claim.name not in PART_REGIONS
            or not regions
            or regions.presence.shape[1] == 1
            or self.identity.fact("bird") < 0
        ):
            return None
        return max(map(list(REGIONS).index, PART_REGIONS[claim.name]), key=lambda n: float(regions.presence[0, n]))

    def is_hidden(self, claim: Claim) -> bool:
        region, regions = self.region(claim), self.focus.features.regions
        return region is not None and regions is not None and bool(regions.presence[0, region] < IN_VIEW)

    @cached_property
    def _whole(self) -> Tensor:
        """`embedding` may be of a small subject alone."""
        return self.sight.embedding(self.backbone, self.paint.frame)[0]

    def _logits(self, captions: Sequence[str], whole: bool = False) -> Tensor:
        embedding = self._whole if whole else self.embedding
        return CLIP_SCALE * embedded(self.backbone, tuple(f"a photo of {text}" for text in captions)) @ embedding

    def _lead(self, captions: Sequence[str], own: int = 0, whole: bool = False) -> float:
        """One caption against the rest."""
        return odds_of(self._logits(captions, whole).softmax(dim=0), [n == own for n in range(len(captions))])

    def _thing(self, claim: Claim) -> float:
        name, text = claim.name, claim.head.text if claim.head else ""
        if claim.role == "side":
            return self._facing(name)
        if claim.role == "part":
            return CERTAIN if name == "background" else self._part(claim, text)
        if name in TOPIC_OF:
            is_thing = name in KINDS and not facts_of(name).keys() & {"landscape", "interior"}
            if is_thing and "a" in claim.cues and not claim.cues & BESIDE:  # "a tree", but not "in a tree"
                return self.identity.kind(name)
            return max(self._scene(name), self.identity.fact(name))
        if claim.role == "fact":
            return self.identity.fact(name)
        kind = self.identity.kind(name, text)
        beside = claim.cues & BESIDE or (name == "person" and "a" not in claim.cues)
        if "have" in claim.cues and self.identity.fact("bird") > 0 and (answers := self.table.narrower([name])):
            return max(answers)
        return max(kind, self._present(name, kind)) if beside else kind

    def _part(self, claim: Claim, text: str) -> float:
        if self.region(claim) is not None and facts_of("bird").get(claim.name):
            return self.identity.fact("bird")
        odds = self.identity.fact(claim.name)
        if abs(odds) < 1:
            answers = self.table.narrower([claim.name]) if self.identity.fact("bird") > 0 else []
            return max(answers) if answers else self._unlisted(claim, text)
        return odds

    def _scene(self, name: str) -> float:
        topic = TOPIC_OF[name]
        # A caption that names the subject exactly is judged on that, and hardly on the setting.
        subject = next((_a(kind) for kind in ("bird", "animal") if self.identity.fact(kind) > 0), "something")
        wordings = [[f"a photo of {c.format(subject)}" for c in topic], [c.format("").strip(", ") for c in topic]]
        logits = sum(CLIP_SCALE * embedded(self.backbone, tuple(texts)) @ self._whole for texts in wordings) / 2
        marks = [marks.get(name, False) for marks in topic.values()]
        # Less the odds that the number of captions on each side would give by itself.
        prior = odds_of(torch.ones(len(marks)), marks)
        odds = odds_of(logits.softmax(dim=0), marks) - prior
        if name in ("night", "day"):
            darkness = _against(self.paint.share("dark", "picture"), 0.5)
            return mean([bounded(odds), darkness if name == "night" else -darkness])
        return odds

    def _present(self, name: str, kind: float) -> float:
        subject = _a(self.identity.noun)
        with_it, without = self._logits([f"{subject} and {_a(name)}", subject], whole=True).tolist()
        return mean([bounded(kind + COMPANY), bounded(2 * (with_it - without))])

    def _unlisted(self, claim: Claim, text: str) -> float:
        """Words without known rivals. Nothing but a clear case gets an answer."""
        if claim.head is None and "a" in claim.cues and not claim.cues & BESIDE:
            return self.identity.kind(text)
        subject = _a(self.identity.noun)
        if claim.head is None and claim.cues & BESIDE or claim.head and claim.head.text == text:
            with_it, without = self._logits([f"{subject} with {text}", subject], whole=True).tolist()
        else:
            with_it, without = self._logits([self._described(claim, text), self._described(claim, "")]).tolist()
        return (with_it - without + 1) / 2

    def _described(self, claim: Claim, how: str) -> str:
        if claim.role == "part":
            return f"{_a(self.identity.noun)} with {how} {claim.head and claim.head.text}"
        return _a(f"{how} {claim.head.text if claim.head else self.identity.noun}".strip())

    def _colour(self, claim: Claim, term: Term) -> float:
        area, needed = self._area(claim)
        marking = claim.partly or bool(claim.key & PATTERNS)
        partial = marking or len(claim.said("colour")) > 1
        needed = SOME if marking else needed / 2 if partial else needed
        pixels = _against(self.paint.share(term.name, area), needed)
        captions = [self._described(claim, hue) for hue in HUES]
        lead = bounded(
            self._lead(captions, HUES.index(term.name), area in ("sky", "picture")) + HEAD_START * (1 + partial / 2)
        )
        if claim.role == "part" and area == "subject" and needed == SOME and not marking:
            return lead / 2  # nothing says which pixels are a cat's eyes
        self.debug = (round(pixels, 1), round(lead, 1))
        return mean([pixels, lead])

    def _area(self, claim: Claim) -> tuple[str, float]:
        if self.region(claim) is not None:
            return claim.name, MOST / 2 if claim.name in SMALL_PARTS else MOST
        if claim.name in ("background", "sky"):
            return claim.name, MOST
        if claim.role == "part":
            return "subject", MOST if claim.name in ("fur", "skin", "shell", "scale", "petal") else SOME
        if claim.head is None or (claim.role == "kind" and self.identity.kind(claim.name) > 0):
            return "subject", MOST
        return "picture", SOME

    def _quality(self, claim: Claim, term: Term) -> float:
        name, own = term.name, claim.head is None or claim.role == "kind"
        if own and name in FACTS and abs(known := self.identity.fact(name)) > 2:
            return known
        if claim.name == "background" and name in ("blurred", "sharp focus"):
            return _against(self.paint.detail("background"), BLURRED) * (-1 if name == "blurred" else 1)
        if name in COLOURS and (claim.role != "part" or self._area(claim)[1] == MOST):
            return _against(self.paint.share(name, self._area(claim)[0]), 2 * MOST)
        rivals = OPPOSITES.get(name, [""])
        witnesses = [
            bounded(self._lead([self._described(claim, how) for how in (name, *rivals)]) + math.log(len(rivals)))
        ]
        if (claim.role == "part" and name not in STATES) or (own and name in PATTERNS):
            part = [claim.name] if claim.role == "part" else []
            if answers := self.table.narrower([*part, name]):
                witnesses.append(bounded(max(answers)))
        self.debug = [round(w, 1) for w in witnesses]
        return mean(witnesses)

    def _count(self, claim: Claim, term: Term) -> float:
        count = NUMBERS.get(term.name)
        if claim.role == "part":
            return self.identity.fact(claim.name, count) if count else -self.identity.fact(claim.name, 1)
        noun = claim.name or self.identity.noun
        shares = self._logits(
            [f"one {noun}", f"two {noun}s", f"three {noun}s", f"a group of {noun}s"], whole=True
        ).softmax(dim=0)
        if count is None or count == 1:
            return odds_of(shares, [count == 1, *[count != 1] * 3])
        return odds_of(
            shares, [False, count == 2, count == 3 or (None if count > 3 else False), None if count > 2 else False]
        )

    def _facing(self, side: str) -> float:
        """From where a bird's bill lies beside its eye and nape."""
        regions, bill = self.focus.features.regions, Claim(Term("bill", "part", "bill"))
        if regions is None or self.region(bill) is None or self.is_hidden(bill):
            return 0.0
        tip, back = (regions.points[0, list(REGIONS).index(part)] for part in ("bill", "nape"))
        return CERTAIN * float((tip - back)[0] / (tip - back).norm().clamp_min(1e-6)) * (1 if side == "right" else -1)
