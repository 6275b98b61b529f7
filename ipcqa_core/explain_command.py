"""`ipcqa explain`: explanations of files and folders, as tables, lines of JSON or CSV."""

import json
import sys
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rich.console import Console
from tqdm import tqdm

from ipcqa_core.choosing import AUTO, Chooser
from ipcqa_core.errors import PictureError, UsageError
from ipcqa_core.explainer import Explainer
from ipcqa_core.explanation import Explanation, checked_length
from ipcqa_core.methods.registry import find_method
from ipcqa_core.models.card import DEFAULT_LENGTH, MAX_LENGTH
from ipcqa_core.models.folder import SHIPPED
from ipcqa_core.render.csv_rows import CsvRows
from ipcqa_core.render.files import format_of
from ipcqa_core.render.terminal import show_hint, show_source, show_steps, show_unfamiliar
from ipcqa_core.support.names import index_of, plain
from ipcqa_core.support.terminal import say
from ipcqa_core.support.walking import files_under, some_names
from ipcqa_core.vision.framing import Crop
from ipcqa_core.vision.pictures import may_be_picture
from ipcqa_core.vision.reading import work_ahead
from ipcqa_core.vision.sight import Sight

WIDEST_BIRDS = "birds"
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
    length: int | None = None
    method: str | None = None
    classifier: str | None = None
    confidence: float | None = None
    answers: Sequence[str] = ()
    crop: str | None = None
    save: Path | None = None
    guess: bool = False
    force: bool = False
    as_json: bool = False
    as_csv: bool = False


def explain_files(model: str, paths: list[str], options: Options) -> bool:
    """Whether every file could be read."""
    if options.as_json and options.as_csv:
        raise UsageError("Pass either --json or --csv.")
    longest = DEFAULT_LENGTH if options.confidence is None else MAX_LENGTH
    longest = longest if options.length is None else checked_length(options.length, MAX_LENGTH)
    answers, crop = _parse_answers(options.answers), None if options.crop is None else _parse_crop(options.crop)
    images = _pictures(paths)
    targets, load = _save_targets(options, len(images)), cache(Explainer.load)
    chooser = Chooser(_able([load(name) for name in (SHIPPED if model == AUTO else [model])], options, answers))
    rows, console, failed = CsvRows(sys.stdout, longest + len(answers)), Console(highlight=False), 0
    quiet = len(images) == 1 or not sys.stderr.isatty()
    advise = model != AUTO and not (options.as_json or options.as_csv)

    def explain(sight: Sight) -> tuple[Explanation, str | None]:
        explainer = chooser.choose(sight)
        explanation = explainer.explain(
            sight, options.length, options.method, options.classifier, answers=answers, confidence=options.confidence
        )
        return explanation, _better_model(explainer, sight, options, answers, load) if advise else None

    for explainer in chooser.explainers if len(images) > 1 else ():
        explainer.prepare()
    progress = tqdm(work_ahead(images, explain, crop), total=len(images), unit=" pictures", leave=False, disable=quiet)
    for (image, result), target in zip(progress, targets, strict=True):
        if isinstance(result, PictureError):
            failed += 1
            with tqdm.external_write_mode():
                _report(image, result, options, rows)
            continue
        explanation, better = result
        with tqdm.external_write_mode():
            if options.as_json:
                print(json.dumps(explanation.to_dict()), flush=True)
            elif options.as_csv:
                rows.write(explanation)
            else:
                _show(console, explanation, better, options)
            if target:
                explanation.save(target)
                say(f"Saved {target}.")
    if images != paths:
        say(f"Explained {len(images) - failed:,} of {len(images):,} pictures.")
    return not failed


def _pictures(paths: list[str]) -> list[str]:
    """Each folder is replaced by the pictures under it."""
    images = []
    for path in paths:
        if not path or not Path(path).is_dir():
            images.append(path)
            continue
        found = {file: may_be_picture(file) for file in files_under(Path(path))}
        if others := [file for file, is_picture in found.items() if not is_picture]:
            say(f"Left out the files under {path} that are no pictures: {some_names(others)}.")
        if len(others) == len(found):
            say(f"There is no picture under {path}.")
        images += [str(file) for file, is_picture in found.items() if is_picture]
    if not images:
        raise UsageError("There is nothing to explain.")
    return images


def _able(explainers: list[Explainer], options: Options, questions: Collection[str]) -> list[Explainer]:
    """Those with the method, the classifier and the questions. If there is none, the error is the richest one's."""
    able, refusals = [], []
    for explainer in explainers:
        try:
            method = find_method(explainer.model, options.method)
            method.classifier_name(options.classifier)
        except UsageError as refusal:
            refusals.append((len(explainer.methods), refusal))
        else:
            able.append((explainer, method.answerer.questions(explainer.model)))
    if not able:
        raise max(refusals, key=lambda pair: pair[0])[1]
    for question in questions:
        known = [text for _, own in able for text in own]
        meant = plain(known[index_of(question, "question", known)])
        able = [(explainer, own) for explainer, own in able if meant in map(plain, own)]
    return [explainer for explainer, _ in able]


def _better_model(
    explainer: Explainer, sight: Sight, options: Options, questions: Collection[str], load: Callable[[str], Explainer]
) -> str | None:
    """A picture that a model knows can only be named more exactly, and only by the one with the most birds."""
    familiar = explainer.is_familiar(sight)
    if familiar and explainer.model.card.data_set in ("", WIDEST_BIRDS):
        return None
    rivals = [explainer, load(WIDEST_BIRDS)] if familiar else [load(name) for name in SHIPPED]
    with suppress(UsageError):  # none of them takes these options
        return Chooser(_able(rivals, options, questions)).better_than(explainer, sight)
    return None


def _parse_crop(text: str) -> Crop:
    try:
        x, y, size = map(float, text.split(","))
    except ValueError as error:
        raise UsageError(f'--crop "{text}" must be three numbers, X,Y,SIZE, such as 0.3,0.5,0.2.') from error
    return Crop(x, y, size)


def _parse_answers(entries: Sequence[str]) -> dict[str, bool | None]:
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


def _report(image: str, error: PictureError, options: Options, rows: CsvRows) -> None:
    if options.as_json:
        print(json.dumps({"image": image, "error": str(error)}), flush=True)
    elif options.as_csv:
        rows.write_error(image, error)
    else:
        say(f"{image}: {error}")


def _show(console: Console, explanation: Explanation, better: str | None, options: Options) -> None:
    show_source(console, explanation)
    if not explanation.familiar:
        hints = [f"Try --model {better}."] if better else []
        show_unfamiliar(
            console, explanation, hints if options.guess else [*hints, "Pass --guess to see the closest guess."]
        )
    elif better:
        show_hint(console, f"This may be a species that this model lacks. Try --model {better}.")
    if explanation.familiar or options.guess:
        show_steps(console, explanation, options.confidence)
