"""`ipcqa explain`: explanations of files, as tables or as lines of JSON."""

import json
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from ipcqa_core.choosing import Chooser
from ipcqa_core.errors import PictureError, UsageError
from ipcqa_core.explainer import Explainer
from ipcqa_core.explanation import Explanation
from ipcqa_core.render.files import format_of
from ipcqa_core.render.terminal import show_steps, show_unfamiliar
from ipcqa_core.support.terminal import printable, say
from ipcqa_core.vision.framing import Crop
from ipcqa_core.vision.sight import Sight

ANSWER_WORDS = {
    "yes": True,
    "true": True,
    "no": False,
    "false": False,
    "skip": None,
    "none": None,
    "unknown": None,
    "?": None,
}


@dataclass(frozen=True)
class Options:
    length: int | None
    method: str | None
    classifier: str | None
    confidence: float | None
    answers: list[str]
    crop: str | None
    save: Path | None
    guess: bool
    force: bool
    as_json: bool


def explain_files(model: str, images: list[str], options: Options) -> bool:
    """Whether every file could be read."""
    answers, targets = _parse_answers(options.answers), _save_targets(options, len(images))
    crop = None if options.crop is None else _parse_crop(options.crop)
    explainer, console, all_read = Explainer.load(model), Console(highlight=False), True
    for image, target in zip(images, targets, strict=True):
        try:
            sight = explainer.look(image, crop)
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


def _parse_crop(text: str) -> Crop:
    try:
        x, y, size = map(float, text.split(","))
    except ValueError as error:
        raise UsageError(f'--crop "{text}" must be three numbers, X,Y,SIZE, such as 0.3,0.5,0.2.') from error
    return Crop(x, y, size)


def _parse_answers(entries: list[str]) -> dict[str, bool | None]:
    answers: dict[str, bool | None] = {}
    for entry in entries:
        question, _, word = entry.rpartition("=")
        if not question or word.strip().lower() not in ANSWER_WORDS:
            raise UsageError(f'--answer "{entry}" must be a question, then =yes, =no or =skip.')
        if answers.setdefault(question, value := ANSWER_WORDS[word.strip().lower()]) is not value:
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


def _show(console: Console, explanation: Explanation, sight: Sight, options: Options) -> None:
    console.print(printable(explanation.image), style="dim", markup=False, emoji=False)
    if not explanation.familiar:
        fitting = Chooser.load().better_than(Explainer.load(explanation.model), sight)
        hints = [f"Try --model {fitting}."] if fitting else []
        show_unfamiliar(
            console, explanation, hints if options.guess else [*hints, "Pass --guess to see the closest guess."]
        )
    if explanation.familiar or options.guess:
        show_steps(console, explanation, options.confidence)
