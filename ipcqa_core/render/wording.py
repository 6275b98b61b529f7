"""An explanation in the words that every drawing shows."""

from typing import Any

from ipcqa_core.methods.answering import SPARSE_CODE
from ipcqa_core.methods.record import ExplanationRecord, Stage, Step
from ipcqa_core.methods.registry import CLASSIFIER_TITLES, DEFAULT_METHOD, METHODS

WORDS = {True: "Yes", False: "No", None: "Can't tell"}
ICONS = {True: "✓", False: "✕", None: "?"}


def percent(share: float) -> str:
    return ">99%" if share > 0.995 else "<1%" if share < 0.005 else f"{share:.0%}"


def as_question(trait: str) -> str:
    return f"{trait[:1].upper()}{trait[1:].removesuffix('?')}?"


def signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", "−")


def _factor(weight: float) -> str:
    return f"{weight:,.0f}" if weight >= 10 else f"{weight:.1f}" if weight >= 0.1 else f"{weight:.1g}"


def row_of(step: Step) -> dict[str, Any]:
    """A step's fields, and under `text` its cells."""
    text = {
        "question": as_question(step.question),
        "answer": f"{ICONS[step.answer]} {WORDS[step.answer]}" if step.score is None else signed(step.score),
        "coefficient": signed(step.coefficient),
        "confidence": percent(step.confidence),
        "note": "counts against the verdict" if step.dissent else "",
        "weight": "" if step.weight is None else f"×{_factor(step.weight)}",
    }
    return step.to_dict() | {"text": text}


def question_with_notes(row: dict[str, Any]) -> str:
    weight = row["text"]["weight"]
    notes = ", ".join(
        filter(
            None,
            [
                "your answer" * ("corrected" in row),
                weight and f"{'dissent: ' if 'dissent' in row else 'counts '}{weight}",
            ],
        )
    )
    return row["text"]["question"] + (f" ({notes})" if notes else "")


def track_record(explanation: ExplanationRecord, stage: Stage) -> str:
    if stage.accuracy is None:
        return ""
    return f"{percent(stage.accuracy)} of {explanation.caption.test_pictures:,} test pictures"


def out_of_view(explanation: ExplanationRecord) -> str:
    return f"Out of view: {', '.join(explanation.out_of_view)}." if explanation.out_of_view else ""


def remarks(explanation: ExplanationRecord, stage: Stage) -> str:
    """What the rows alone do not say."""
    whole, second, said = explanation.whole_case, explanation.second_opinion_at(stage), []
    if spare := [number for number, step in enumerate(stage.steps) if step.spare]:
        said.append(f"Nothing telling is left{f' after row {spare[0]}' if spare[0] else ''}.")
    if whole and whole.class_id != stage.guesses[0].class_id:
        said.append(f"All the answers together say {whole.label} ({percent(whole.confidence)}).")
    if second:
        said.append(f"Second opinion: a black box, which gives no reasons and has no vote, says {second.label}.")
    return " ".join(filter(None, [*said, out_of_view(explanation)]))


def sureness(stage: Stage) -> str:
    return f"{percent(stage.lead.confidence)} sure{' of the group' * stage.lead.is_group}"


def accuracy_remark(explanation: ExplanationRecord, stage: Stage) -> str:
    record = track_record(explanation, stage)
    return record and f"At this length it is right on {record}."


def stop_remark(stage: Stage, level: float) -> str:
    if stage.guesses[0].confidence < level:
        return f"It never got {percent(level)} sure."
    return f"It stopped once it was {percent(level)} sure."


def closing_remark(explanation: ExplanationRecord) -> str:
    """The accuracy at a fixed length says little about an explanation that chose to stop there."""
    if explanation.stop_at:
        return stop_remark(explanation.stage, explanation.stop_at)
    return accuracy_remark(explanation, explanation.stage)


def area(explanation: ExplanationRecord) -> str:
    left, top, right, bottom = (f"{100 * edge:.0f}" for edge in explanation.box)
    if (left, top, right, bottom) == ("0", "0", "100", "100"):
        return "It looked at the whole picture."
    return f"It looked at the area {left}–{right}% across and {top}–{bottom}% down."


def settings(explanation: ExplanationRecord) -> str:
    caption, classifier = explanation.caption, CLASSIFIER_TITLES[explanation.classifier]
    return (
        f"Model: {caption.model_title}. Method: {caption.method_title}. Classifier: {classifier}. {area(explanation)}"
    )


def only_codes(explanation: ExplanationRecord) -> bool:
    """Whether the answers are the SparseCode coefficients, which are then drawn once."""
    return METHODS[explanation.method].answerer is SPARSE_CODE


def legend(explanation: ExplanationRecord) -> list[str]:
    """What the numbers in a row mean."""
    notes = [
        "A SparseCode bar can disagree with a Yes or No, because it checks no trait: it is the weight of the "
        "question's words in rebuilding CLIP's summary of the whole picture."
    ]
    if explanation.stages[0].steps[0].weight is not None:
        notes.append("“×3” after a question means that its answer makes the verdict's odds three times as high.")
    return notes


def workings(explanation: ExplanationRecord) -> list[str]:
    """The paragraphs of "How this works"."""
    caption, paragraphs = explanation.caption, []
    if explanation.method == DEFAULT_METHOD:
        paragraphs += [
            f"The model first answers all {len(explanation.all_answers)} questions with Yes, No or Can't tell, and "
            "from then on sees nothing else of the picture. The rows are the few answers that best sum up all of them. "
            "Where the answers disagree, a row counts against the verdict, and is marked so.",
            "The paper's recipe picks the questions whose words best rebuild CLIP's summary of the picture, and "
            "answers them from that summary alone. Compare shows the two side by side.",
        ]
    else:
        default = METHODS[DEFAULT_METHOD].title
        paragraphs.append(f"{caption.method_summary} In “{default}”, all the answers decide and the rows sum them up.")
    if caption.sequential:
        paragraphs.append(
            "The verdict is computed from the rows alone. Under each question stands the best guess after its answer."
        )
    return paragraphs
