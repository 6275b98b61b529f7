"""An explanation as plain data, with every length in it."""

import os
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ipcqa_core.errors import UsageError
from ipcqa_core.pictures import Preview


@dataclass(frozen=True)
class Guess:
    label: str
    class_id: str
    confidence: float


@dataclass(frozen=True)
class Step:
    question: str
    answer: bool | None  # None for "can't tell", and for a continuous answer
    coefficient: float  # the SparseCode coefficient, at this explanation's length
    label: str  # the best guess after this step
    class_id: str
    confidence: float
    score: float | None = None  # a continuous answer
    weight: float | None = None  # the factor by which this answer favours the verdict
    corrected: bool = False  # given by the user

    def to_dict(self) -> dict[str, Any]:
        optional = ("score", "weight", "corrected")
        return {
            key: value
            for key, value in vars(self).items()
            if key not in optional or not (value is None or value is False)
        }


@dataclass(frozen=True)
class Stage:
    """The explanation at one length."""

    steps: tuple[Step, ...]
    guesses: tuple[Guess, ...]  # the verdict, then the runners-up
    accuracy: float | None  # of this method at this length, on test pictures; None after a correction, or if unfamiliar


@dataclass(frozen=True)
class Caption:
    """What a reader needs to know about the model and the method."""

    model_title: str
    scope: str
    notice: str
    method_title: str
    method_summary: str
    score_name: str  # empty if the answers are Yes or No
    test_pictures: int
    credit: str = ""  # the picture's


@dataclass(frozen=True)
class Explanation:
    image: str
    model: str
    method: str
    classifier: str
    familiar: bool
    length: int
    stages: tuple[Stage, ...] = field(repr=False)
    caption: Caption = field(repr=False)
    preview: Preview = field(repr=False)

    @property
    def stage(self) -> Stage:
        return self.stages[self.length - 1]

    @property
    def steps(self) -> list[Step]:
        return list(self.stage.steps)

    @property
    def label(self) -> str:
        return self.stage.guesses[0].label

    @property
    def class_id(self) -> str:
        return self.stage.guesses[0].class_id

    @property
    def confidence(self) -> float:
        return self.stage.guesses[0].confidence

    def at(self, length: int) -> "Explanation":
        """The same game, stopped after `length` questions."""
        return replace(self, length=checked_length(length, len(self.stages)))

    def when_sure(self, confidence: float) -> "Explanation":
        """Stopped as soon as the verdict reaches `confidence`, and at the present length at the latest."""
        if not 0 < confidence <= 1:
            raise UsageError("The confidence must be above 0 and at most 1, for example 0.9.")
        sure = (index for index, step in enumerate(self.steps, 1) if step.confidence >= confidence)
        return self.at(next(sure, self.length))

    def to_dict(self) -> dict[str, Any]:
        """What `ipcqa explain --json` prints, and the page's API returns."""
        return {
            "image": self.image,
            "model": self.model,
            "method": self.method,
            **asdict(self.stage.guesses[0]),
            "familiar": self.familiar,
            "steps": [step.to_dict() for step in self.steps],
        }

    # Drawing lives in `ui`, which is imported only here and only when a drawing is asked for.

    def save(self, path: str | os.PathLike[str]) -> None:
        """As PNG, PDF, JSON or HTML, by the file's extension."""
        from ipcqa_core.ui.exports import save

        save(self, path)

    def _repr_html_(self) -> str:
        from ipcqa_core.ui.exports import notebook_html

        return notebook_html(self)


def checked_length(length: Any, longest: int) -> int:
    if isinstance(length, bool) or length not in range(1, longest + 1):
        raise UsageError(f"The length must be a whole number from 1 to {longest}.")
    return int(length)
