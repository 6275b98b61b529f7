"""What `Explainer.explain` returns."""

import os
from dataclasses import replace
from typing import Any, Self

from ipcqa_core.errors import UsageError
from ipcqa_core.methods.record import ExplanationRecord
from ipcqa_core.render.files import notebook_html, save


class Explanation(ExplanationRecord):
    """A verdict, and the questions and answers behind it.

    Attributes
    ----------
    label, class_id, confidence
        The verdict as it is shown, the data set's own name for it, and its probability.
    steps : list of Step
        The questions in order, each with its answer, its SparseCode coefficient and the best guess so far.
    candidates : list of Guess
        The verdict and the runners-up, each with `label`, `class_id` and `confidence`.
    all_answers : dict of question to True, False or None
        Every answer, with the corrections. None is "can't tell". Empty if the method's answers are continuous.
    whole_case : Guess or None
        The verdict of all the answers, with its own confidence. None for the paper's answerers.
    second_opinion : Guess or None
        A black box's class, if that is not the default method's verdict. It enters no verdict.
    headline, group : str, str or None
        What to say first, such as "A hummingbird: Rufous or Ruby-throated", and the verdict's everyday group.
    headline_confidence : float or None
        The probability of what the headline says. None for an unfamiliar picture, whose headline names no class.
    familiar : bool
        False if the picture is like none of the classes. The verdict is then only the closest guess.
    familiarity : str
        "known", "unknown", or from a bird model "unknown-bird" or "not-a-bird".
    box : (left, top, right, bottom)
        What it looked at, as shares of the upright picture.
    out_of_view : list of str
        The parts of a bird that are covered, cut off or turned away.
    """

    def at(self, length: int) -> Self:
        """The same explanation, stopped after `length` questions. Raises UsageError if there are not so many."""
        return replace(self, length=checked_length(length, len(self.stages)), stop_at=None)

    def when_sure(self, confidence: float) -> Self:
        """Stopped as soon as the verdict reaches `confidence`, and at the present length at the latest."""
        if not 0 < confidence <= 1:
            raise UsageError("The confidence must be above 0 and at most 1, for example 0.9.")
        return replace(self, length=self.sure_length(confidence, self.length), stop_at=confidence)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .png, .svg, .pdf, .json or .html file. Raises UsageError for another kind, or the picture itself."""
        save(self, path)

    def _repr_html_(self) -> str:
        return notebook_html(self)


def checked_length(length: Any, longest: int) -> int:
    if isinstance(length, bool) or length not in range(1, longest + 1):
        raise UsageError(f"The length must be a whole number from 1 to {longest}.")
    return int(length)
