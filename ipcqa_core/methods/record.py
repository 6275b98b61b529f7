"""An explanation as plain data, with every length in it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import torch

from ipcqa_core.methods.loop import first_sure
from ipcqa_core.models.card import Species
from ipcqa_core.vision.framing import Box, Preview


@dataclass(frozen=True)
class Guess:
    label: str
    class_id: str
    confidence: float
    species: Species | None = None

    def to_dict(self) -> dict[str, Any]:
        return {"label": self.label, "class_id": self.class_id, "confidence": self.confidence}


@dataclass(frozen=True)
class Lead:
    """What to say first: the verdict, or its group if only that is likely."""

    text: str
    confidence: float
    is_group: bool = False


class Familiarity(StrEnum):
    KNOWN = "known"
    UNKNOWN = "unknown"
    UNKNOWN_BIRD = "unknown-bird"
    NOT_A_BIRD = "not-a-bird"


UNFAMILIAR = {
    Familiarity.UNKNOWN: "This doesn't look like anything this model knows",
    Familiarity.UNKNOWN_BIRD: "A bird, but not one that I know",
    Familiarity.NOT_A_BIRD: "This doesn't look like a bird",
}


@dataclass(frozen=True)
class Step:
    question: str
    answer: bool | None  # None for "can't tell", for what is out of view, and for a continuous answer
    coefficient: float  # the SparseCode coefficient, at this explanation's length
    label: str  # the best guess after this step
    class_id: str
    confidence: float
    score: float | None = None  # a continuous answer
    weight: float | None = None  # the factor by which this answer favours the verdict
    corrected: bool = False  # given by the user
    part: str | None = None  # of a bird; None for a question about all of it
    point: tuple[float, float] | None = None  # where that part is: x and y, as shares of the upright picture
    dissent: bool = False  # it counts against the verdict
    spare: bool = False  # neither it nor any later row tells anything new

    def to_dict(self) -> dict[str, Any]:
        optional = ("score", "weight", "corrected", "part", "point", "dissent", "spare")
        return {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in vars(self).items()
            if key not in optional or not (value is None or value is False)
        }


@dataclass(frozen=True)
class Stage:
    """The explanation at one length."""

    steps: tuple[Step, ...]
    guesses: tuple[Guess, ...]  # the verdict, then the runners-up
    lead: Lead
    accuracy: float | None  # of this method at this length; None unless it was measured on such a case


@dataclass(frozen=True)
class Caption:
    """What a reader needs to know about the model and the method."""

    model_title: str
    scope: str
    notice: str
    method_title: str
    method_summary: str
    score_name: str  # empty if the answers are Yes or No
    sequential: bool  # false if the verdict rests on all questions at once
    test_pictures: int
    credit: str = ""  # the picture's


@dataclass(frozen=True)
class ExplanationRecord:
    image: str
    model: str
    method: str
    classifier: str
    familiarity: Familiarity
    length: int
    box: Box
    subject: Box | None  # the outline of the one subject that it kept to, if the model finds subjects
    out_of_view: list[str]
    whole_case: Guess | None  # with our answerer
    hunch: Guess | None  # the probe's, beside the default method
    all_answers: dict[str, bool | None] = field(repr=False)  # empty if they are continuous
    stages: tuple[Stage, ...] = field(repr=False)
    caption: Caption = field(repr=False)
    preview: Preview = field(repr=False)
    stop_at: float | None = None  # the confidence that set the length, if one did

    @property
    def familiar(self) -> bool:
        return self.familiarity is Familiarity.KNOWN

    @property
    def group(self) -> str | None:
        return species.group if (species := self.stage.guesses[0].species) else None

    @property
    def headline(self) -> str:
        return UNFAMILIAR.get(self.familiarity, self.stage.lead.text)

    @property
    def headline_confidence(self) -> float | None:
        return self.stage.lead.confidence if self.familiar else None

    @property
    def second_opinion(self) -> Guess | None:
        return self.second_opinion_at(self.stage)

    def second_opinion_at(self, stage: Stage) -> Guess | None:
        return self.hunch if self.hunch and self.hunch.class_id != stage.guesses[0].class_id else None

    @property
    def stage(self) -> Stage:
        return self.stages[self.length - 1]

    @property
    def steps(self) -> list[Step]:
        return list(self.stage.steps)

    @property
    def candidates(self) -> list[Guess]:
        return list(self.stage.guesses)

    @property
    def label(self) -> str:
        return self.stage.guesses[0].label

    @property
    def class_id(self) -> str:
        return self.stage.guesses[0].class_id

    @property
    def confidence(self) -> float:
        return self.stage.guesses[0].confidence

    def sure_length(self, level: float, longest: int) -> int:
        confidences = torch.tensor([stage.guesses[0].confidence for stage in self.stages[:longest]], dtype=torch.double)
        return int(first_sure(confidences, level)) + 1

    def to_dict(self) -> dict[str, Any]:
        """What `ipcqa explain --json` prints, and the page's API returns."""
        return {
            "image": self.image,
            "model": self.model,
            "method": self.method,
            "classifier": self.classifier,
            **({"stop_at": self.stop_at} if self.stop_at else {}),
            "label": self.label,
            "class_id": self.class_id,
            "confidence": self.confidence,
            **(vars(species) if (species := self.stage.guesses[0].species) else {"group": None}),
            "headline": self.headline,
            "headline_confidence": self.headline_confidence,
            "whole_case": self.whole_case and self.whole_case.to_dict(),
            "second_opinion": self.second_opinion and self.second_opinion.to_dict(),
            "familiar": self.familiar,
            "familiarity": self.familiarity.value,
            "box": [round(edge, 4) for edge in self.box],
            "out_of_view": self.out_of_view,
            "steps": [step.to_dict() for step in self.steps],
        }
