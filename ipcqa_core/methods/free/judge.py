"""The log odds of a claim about one picture, from the witnesses that suit it."""

from collections.abc import Sequence
from statistics import mean

from ipcqa_core.methods.free.captions import Captions
from ipcqa_core.methods.free.kinds import Identity
from ipcqa_core.methods.free.lexicon import (
    COLOURS,
    FACTS,
    KINDS,
    NUMBERS,
    OPPOSITES,
    PART_REGIONS,
    ROLES,
    TOPIC_OF,
    facts_of,
)
from ipcqa_core.methods.free.odds import CERTAIN, beyond, bounded
from ipcqa_core.methods.free.paint import Paint
from ipcqa_core.methods.free.reading import PATTERNS, Claim
from ipcqa_core.methods.free.table import Table
from ipcqa_core.methods.free.terms import with_article
from ipcqa_core.methods.registry import Method
from ipcqa_core.models.model import Model
from ipcqa_core.vision.backbone import Backbone
from ipcqa_core.vision.focus import Focus
from ipcqa_core.vision.regions import point_of
from ipcqa_core.vision.sight import Sight

# These were set by eye on the tuning questions: `python -m ipcqa_train.evaluate.free DATA` scores a change.
STRONG, FAIR, WEAK = 1.4, 0.8, 0.4  # how far a witness is trusted
TABLE_LEAN = 1.5  # the table's answerer learnt what is typical of a class, so its No comes too easily
USUAL_LEAD, USUAL_GAIN = 0.2, 0.5  # what CLIP gives to a caption that is as often false as true
COMPANY = 5.0  # by how much a name may trail the subject's, and still be of something in the picture
MOST, SOME = 0.22, 0.04  # shares of an area at which a colour is named as often as not
FILLING, DARKNESS, DETAIL = 0.3, 0.5, 1.5  # the same for a close-up, for night, and for a sharp background

HUES = [colour for colour in COLOURS if ROLES[colour] == "colour"]
VIVID = {"red", "orange", "yellow", "pink", "purple"}
SMALL_PARTS = {"bill", "mouth", "eye", "leg", "claw"}  # they fill little of their patches
LOW_PARTS = {"leg", "tail", "paw", "hoof", "belly"}  # a portrait leaves them out
COVERINGS = {"fur", "feather", "body", "skin", "shell", "scale", "petal"}
STATES = {"open", "closed", "wet", "dry"}  # the table knows classes, not moments
EVIDENT = {word for word, topic in TOPIC_OF.items() if topic is TOPIC_OF["outdoors"]}
EVIDENT |= {"flying", "swimming", "accompanied"}  # CLIP sees places and these, but hardly a posture or a gaze


class Judge:
    def __init__(self, model: Model, method: Method, backbone: Backbone, sight: Sight, focus: Focus) -> None:
        self.model, self.focus, self._regions = model, focus, focus.features.regions
        self.identity = Identity(model, method, backbone, sight, focus.features)
        self.table = Table(model, method, focus.features, self.identity.universe.names)
        self._paint = Paint(sight, focus, model.weights.locator)
        self._captions = Captions(backbone, sight, self._paint.frame, focus.features.embeddings[0], self.identity)

    def odds(self, claim: Claim) -> float:
        """A claim is as likely as its least likely piece. Zero is no opinion."""
        colours, qualities = claim.said("colour"), claim.said("quality")
        if self.is_hidden(claim):
            return -CERTAIN if "see" in claim.cues else 0.0
        if "near" in claim.cues and claim.role == ("" if colours or qualities else "part"):
            return 0.0  # "something in its bill" is not about the bill, nor "on something red" about the subject
        pieces = [self._thing(claim)] if claim.head and not (claim.modifiers and "the" in claim.cues) else []
        pieces += [self._colour(claim, term.name) for term in colours]
        pieces += [self._quality(claim, term.name) for term in qualities if not (colours and term.name in COLOURS)]
        pieces += [self._count(claim, NUMBERS.get(term.name)) for term in claim.said("number")]
        if unlisted := claim.said("other"):
            pieces.append(self._unlisted(claim, " ".join(term.text for term in unlisted)))
        return bounded(min(pieces, default=0.0))

    def evidence(self, score: float) -> float:
        """What an answer of the table is worth. Of a class that it never saw, a No is worth half."""
        odds = bounded(score + TABLE_LEAN * self.table.answerer.looks)
        return odds if odds > 0 or self.identity.is_familiar else odds / 2

    def region(self, part: str) -> int | None:
        """Where the locator looks for a bird's part: the clearest of the regions that it covers."""
        if part not in PART_REGIONS or not self._regions or not self.model.card.anatomy.parts or not self._is_bird:
            return None
        return max(
            map(self.model.card.anatomy.region, PART_REGIONS[part]), key=self._regions.presence[0].tolist().__getitem__
        )

    def is_hidden(self, claim: Claim) -> bool:
        return (region := self.region(claim.name)) is not None and self.point(region) is None

    def point(self, region: int) -> tuple[float, float] | None:
        locator = self.model.weights.locator
        return point_of(self._regions, region, locator) if self._regions and locator else None

    @property
    def _is_bird(self) -> bool:
        return self.identity.fact("bird") > 0

    def _from_table(self, key: Sequence[str]) -> list[float]:
        """One opinion or none. Only a bird's table has each part's shapes one by one."""
        scores = self.table.narrower(key) if self.model.card.is_of_birds and self._is_bird else []
        return [self.evidence(max(scores))] if scores else []

    def _thing(self, claim: Claim) -> float:
        name, itself = claim.name, "a" in claim.cues and not claim.beside  # "a tree", but not "in a tree"
        if claim.role == "side":
            return self._facing(name)
        if claim.role == "part":
            return CERTAIN if name == "background" else self._part(claim)
        if name in TOPIC_OF and not (
            itself and name in KINDS and not facts_of(name).keys() & {"landscape", "interior"}
        ):
            return max(self._scene(name), self.identity.fact(name))
        if claim.role == "fact":
            return self.identity.fact(name)
        kind = self.identity.kind(name, claim.text)
        if name == "person" and not itself:
            return max(kind, self._scene("accompanied"))
        if not claim.beside:
            return kind
        if "have" in claim.cues and (marking := self._from_table([name])):  # a bird's mask or collar
            return marking[0]
        # CLIP also likes what merely goes with the subject, so a Yes needs the thing's name near the top.
        company = self._gain(with_article(name)) + WEAK * bounded(kind + COMPANY)
        return max(kind, min(company, 1 + max(kind + COMPANY / 2, 0)))

    def _part(self, claim: Claim) -> float:
        if self.region(claim.name) is not None and facts_of("bird").get(claim.name):
            return self.identity.fact("bird")
        if abs(odds := self.identity.fact(claim.name)) < 1:
            return mean([self._gain(claim.text), *self._from_table([claim.name])])
        return min(odds, self._scene("whole body")) if "see" in claim.cues and claim.name in LOW_PARTS else odds

    def _scene(self, name: str) -> float:
        if name in ("close up", "far away") and self.focus.subject:
            return beyond(self.focus.subject.area / self._paint.frame.area, FILLING) * (1 if name == "close up" else -1)
        odds = self._captions.scene(name) - USUAL_LEAD
        if name in ("night", "day"):
            night = beyond(self._paint.share("dark", "picture"), DARKNESS)
            return mean([bounded(odds), night if name == "night" else -night])
        return odds * (STRONG if name in EVIDENT else FAIR)

    def _gain(self, thing: str) -> float:
        return WEAK * (self._captions.gain(thing) - USUAL_GAIN)

    def _unlisted(self, claim: Claim, text: str) -> float:
        if claim.head is None and claim.beside:
            return self._gain(text)
        if claim.head is None and "a" in claim.cues:
            return self.identity.kind(text)
        return WEAK * self._lead(claim, text, [""]) * (STRONG if claim.role == "kind" else WEAK)

    def _lead(self, claim: Claim, how: str, rivals: Sequence[str], whole: bool = False) -> float:
        def caption(how: str) -> str:
            if claim.role == "part":
                return f"{with_article(self.identity.noun)} with {how} {claim.text}"
            return with_article(f"{how} {claim.text or self.identity.noun}".strip())

        return bounded(self._captions.lead(caption(how), list(map(caption, rivals)), whole))

    def _area(self, claim: Claim) -> str | None:
        """None for a part that nothing locates, such as a cat's eyes."""
        if self.region(claim.name) is not None or claim.name in ("background", "sky"):
            return claim.name
        if claim.role == "part":
            return "subject" if claim.name in COVERINGS else None
        is_subject = claim.head is None or (claim.role == "kind" and self.identity.kind(claim.name) > 0)
        return "subject" if is_subject else "picture"

    def _colour(self, claim: Claim, colour: str) -> float:
        """Pixels know where a colour is. CLIP knows whose it is, but not on which part."""
        area, marking = self._area(claim), claim.partly or bool(claim.key & PATTERNS)
        several = len(claim.said("colour")) > 1
        needed = SOME if marking or area in (None, "picture") else 2 * SOME if several else MOST
        if area == "subject" and colour in VIVID and not self._is_bird:
            needed /= 2  # a red truck is mostly windows and tyres
        pixels = beyond(self._paint.share(colour, area or "subject"), needed)
        if area in ("background", "sky"):
            return pixels
        if area in PART_REGIONS:
            # A part's pixels may miss a mark or an iris, and include what lies behind a bill.
            if pixels < 0 and (marking or area == "eye"):
                return pixels * WEAK / 2
            return pixels * (WEAK if pixels > 0 and area in SMALL_PARTS else FAIR)
        lead = self._lead(claim, colour, HUES, area == "picture")
        if area == "subject":  # "a red fire engine" says no more than "a fire engine"
            lead = mean([lead, bounded(self._captions.lead(f"something {colour}", [f"something {h}" for h in HUES]))])
        if area is None:
            return (2 * lead + min(pixels, 0)) / 4
        return (2 * pixels + lead) / 3 if marking or several else mean([pixels, lead])

    def _quality(self, claim: Claim, name: str) -> float:
        of_subject = claim.role in ("", "kind")
        if (measured := self._measured(claim, name)) is not None:
            return measured
        if of_subject and name in FACTS and abs(known := self.identity.fact(name)) > CERTAIN / 2:
            return known
        witnesses = [FAIR * self._lead(claim, name, OPPOSITES.get(name, [""]))]
        if (both := f"{name}+{claim.name}") in FACTS and abs(known := self.identity.fact(both)) > 1:
            witnesses.append(2 * known)
        if claim.role == "part" and name not in STATES:
            witnesses += self._from_table([claim.name, name])
        elif of_subject and name in PATTERNS:
            witnesses += self._from_table([name])
        return mean(witnesses)

    def _measured(self, claim: Claim, name: str) -> float | None:
        """The qualities that have a better witness than their own caption."""
        if name == "monochrome":
            return -beyond(1 - self._paint.share(name, "picture"), SOME)
        if name in COLOURS and (area := self._area(claim)):
            return beyond(self._paint.share(name, area), max(self._paint.share(OPPOSITES[name][0], area), MOST)) / 2
        if claim.name == "background" and name in ("blurred", "sharp focus"):
            return beyond(self._paint.detail("background"), DETAIL) * (-1 if name == "blurred" else 1)
        if claim.name == "wing" and name in ("open", "closed") and self._is_bird:
            return self._scene("flying") * (1 if name == "open" else -1)
        return None

    def _count(self, claim: Claim, count: int | None) -> float:
        if claim.role == "part":
            return self.identity.fact(claim.name, count) if count else -self.identity.fact(claim.name, 1)
        return self._captions.count(claim.name or self.identity.noun, count)

    def _facing(self, side: str) -> float:
        """From where a bird's bill lies beside its nape."""
        bill, nape = (
            None if (region := self.region(part)) is None else self.point(region) for part in ("bill", "nape")
        )
        if not bill or not nape or bill == nape:
            return 0.0
        rightwards = complex(*bill) - complex(*nape)
        return CERTAIN * rightwards.real / abs(rightwards) * (1 if side == "right" else -1)
