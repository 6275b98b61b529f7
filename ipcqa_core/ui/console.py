"""`ipcqa explain`: explanations in the terminal, as tables or as lines of JSON."""

import json
from dataclasses import dataclass
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ipcqa_core.errors import PictureError, UsageError
from ipcqa_core.explainer import Explainer, fitting_model
from ipcqa_core.explanation import Explanation, Step
from ipcqa_core.model_folder import SHIPPED
from ipcqa_core.sight import Sight
from ipcqa_core.terminal import printable, say
from ipcqa_core.ui.exports import format_of

WORDS = {"yes": True, "true": True, "no": False, "false": False, "skip": None, "none": None, "unknown": None, "?": None}
ANSWERS = {True: ("✓ Yes", "bold green"), False: ("✕ No", "bold red"), None: ("? Can't tell", "dim")}
BAR_CELLS = 8


@dataclass(frozen=True)
class Options:
    length: int | None
    method: str | None
    classifier: str | None
    confidence: float | None
    answers: list[str]
    save: Path | None
    guess: bool
    force: bool
    as_json: bool


def explain_files(model: str, images: list[str], options: Options) -> bool:
    """Whether every file could be read."""
    answers, targets = _parse_answers(options.answers), _save_targets(options, len(images))
    explainer, console, all_read = Explainer.load(model), Console(highlight=False), True
    for image, target in zip(images, targets, strict=True):
        try:
            sight = explainer.look(image)
        except PictureError as error:
            all_read = False
            if options.as_json:
                print(json.dumps({"image": image, "error": str(error)}), flush=True)
            else:
                say(f"{image}: {error}")
            continue
        explanation = explainer.explain(
            sight, options.length, options.method, options.classifier, answers=answers, confidence=options.confidence
        )
        if options.as_json:
            print(json.dumps(explanation.to_dict()), flush=True)
        else:
            _show(console, explanation, sight, options)
        if target:
            explanation.save(target)
            say(f"Saved {target}.")
    return all_read


def _parse_answers(entries: list[str]) -> dict[str, bool | None]:
    answers: dict[str, bool | None] = {}
    for entry in entries:
        question, _, word = entry.rpartition("=")
        if not question or word.strip().lower() not in WORDS:
            raise UsageError(f'--answer "{entry}" must be a question, then =yes, =no or =skip.')
        if answers.setdefault(question, value := WORDS[word.strip().lower()]) is not value:
            raise UsageError(f'The question "{question}" is answered twice.')
    return answers


def _save_targets(options: Options, count: int) -> list[Path | None]:
    """Several pictures get numbered files, in the order given."""
    if options.save is None:
        return [None] * count
    format_of(options.save)
    targets = (
        [options.save.with_stem(f"{options.save.stem}-{n + 1}") for n in range(count)] if count > 1 else [options.save]
    )
    if not options.force and (taken := next((target for target in targets if target.exists()), None)):
        raise UsageError(f"{taken} exists. Pass --force to replace it.")
    return list(targets)


def _text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)  # a plain string would be read as markup


def _show(console: Console, explanation: Explanation, sight: Sight, options: Options) -> None:
    console.print(_text(explanation.image, "dim"))
    if not explanation.familiar:
        fitting = fitting_model(sight, map(Explainer.load, SHIPPED))
        hints = [f"Try --model {fitting}."] if fitting else []
        hints += [] if options.guess else ["Pass --guess to see the closest guess."]
        console.print(_text(" ".join(["This doesn't look like anything this model knows.", *hints]), "yellow"))
        if not options.guess:
            console.print()
            return
    remark = _remark(explanation, options.confidence)
    console.print(_text(explanation.label, "bold") + _text(f"  {_percent(explanation.confidence)} sure{remark}"))
    steps, table = explanation.steps, Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in ("#", "Question", explanation.caption.score_name or "Answer", "SparseCode", "Best guess so far"):
        table.add_column(title, no_wrap=title in ("#", "Answer", "SparseCode"), overflow="fold")
    limit = max(0.5, *(abs(step.coefficient) for step in steps))
    for number, step in enumerate(steps, 1):
        notes = " (your answer)" * step.corrected + ("" if step.weight is None else f" (counts ×{step.weight:.1f})")
        question, guessed = f"{step.question.removesuffix('?')}?{notes}", f"{step.label} {_percent(step.confidence)}"
        table.add_row(str(number), _text(question), _answer(step), _bar(step.coefficient, limit), _text(guessed))
    console.print(table)


def _remark(explanation: Explanation, wanted: float | None) -> str:
    if wanted is not None:  # the accuracy at a fixed length says little about a game that chose to stop there
        return f"; it never got {wanted:.0%} sure" if explanation.confidence < wanted else ""
    if (accuracy := explanation.stage.accuracy) is None:
        return ""
    return f"; right on {accuracy:.0%} of {explanation.caption.test_pictures:,} test pictures at this length"


def _percent(share: float) -> str:
    return ">99%" if share > 0.995 else f"{share:.0%}"


def _answer(step: Step) -> Text:
    return _text(*ANSWERS[step.answer]) if step.score is None else _text(f"{step.score:+.2f}")


def _bar(value: float, limit: float) -> Text:
    return _text(f"{value:+.2f} ") + _text("▇" * round(BAR_CELLS * abs(value) / limit), "green" if value > 0 else "red")
