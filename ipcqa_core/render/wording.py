"""An explanation in the words that every drawing shows."""

from typing import Any

from ipcqa_core.methods.record import ExplanationRecord, Familiarity, Stage, Step

WORDS = {True: "Yes", False: "No", None: "Can't tell"}
ICONS = {True: "✓", False: "✕", None: "?"}
UNFAMILIAR = {
    Familiarity.UNKNOWN: "This doesn't look like anything this model knows",
    Familiarity.UNKNOWN_BIRD: "A bird, but not one that I know",
    Familiarity.NOT_A_BIRD: "This doesn't look like a bird",
}


def percent(share: float) -> str:
    return ">99%" if share > 0.995 else "<1%" if share < 0.005 else f"{share:.0%}"


def as_question(trait: str) -> str:
    return f"{trait[:1].upper()}{trait[1:].removesuffix('?')}?"


def signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "−")


def row_of(step: Step) -> dict[str, Any]:
    """A step's fields, and under `text` its cells."""
    text = {
        "question": as_question(step.question),
        "answer": f"{ICONS[step.answer]} {WORDS[step.answer]}" if step.score is None else signed(step.score),
        "coefficient": signed(step.coefficient),
        "confidence": percent(step.confidence),
        "weight": "" if step.weight is None else f"counts ×{step.weight:.{int(step.weight < 10)}f}",
    }
    return step.to_dict() | {"text": text}


def question_with_notes(row: dict[str, Any]) -> str:
    notes = ", ".join(filter(None, ["your answer" * ("corrected" in row), row["text"]["weight"]]))
    return row["text"]["question"] + (f" ({notes})" if notes else "")


def track_record(explanation: ExplanationRecord, stage: Stage) -> str:
    if stage.accuracy is None:
        return ""
    return f"{percent(stage.accuracy)} of {explanation.caption.test_pictures:,} test pictures"


def out_of_view(explanation: ExplanationRecord) -> str:
    return f"Out of view: {', '.join(explanation.out_of_view)}." if explanation.out_of_view else ""
