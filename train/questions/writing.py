"""`ipcqa questions`: the paper's language-model step. Proposes traits, then asks about every class-trait pair."""

import math
import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from ipcqa_assets import QUESTIONS
from ipcqa_core.errors import DataError, UsageError
from ipcqa_core.models.card import MARKS
from ipcqa_core.support.names import plain
from ipcqa_core.support.terminal import printable, say
from ipcqa_core.vision.backbone import shared_backbone
from ipcqa_core.vision.checkpoints import DEFAULT_BACKBONE, weights_path
from ipcqa_train.data.data_sets import DATA_SETS, labels_for, pictures_of
from ipcqa_train.data.folders import list_folder
from ipcqa_train.questions.llm import LanguageModel, Query
from ipcqa_train.questions.prompt import table_prompt
from ipcqa_train.questions.table import QuestionTable, read_table, warn_of_twins, write_table
from ipcqa_train.questions.trait_list import read_traits
from ipcqa_train.questions.traits import select_traits

T = TypeVar("T")
PROPOSALS, MOST_TRAITS, BATCH, WORKERS = 12, 400, 40, 4
NEIGHBOURS = 30  # other classes that a proposal is asked to differ from


def print_prompt(source: str, out: Path | None, about: str, traits_file: Path | None) -> None:
    """Standard output holds the prompt alone, so that it can be piped to the clipboard."""
    class_ids, _, about = _classes(source, about)
    print(table_prompt(about, class_ids, read_traits(traits_file) if traits_file else None), flush=True)
    reply = str(out or "reply.txt")
    command = shlex.join(["ipcqa", "train", source, "--questions", reply, "--out", "my-model"])
    say(f"\nPaste the prompt into any chatbot, and save its whole reply as {reply}, in plain text. Then:\n  {command}")


def write_questions(source: str, out: Path | None, about: str, traits_file: Path | None, llm: str, force: bool) -> None:
    if out is None:
        raise UsageError("Pass --prompt to get the table from any chatbot, or --out FILE to have an API write it.")
    _check_target(out, force)
    class_ids, labels, about = _classes(source, about)
    traits, model = read_traits(traits_file) if traits_file else None, LanguageModel(llm)
    if traits is None:
        most = min(MOST_TRAITS, PROPOSALS * len(labels))
        total = len(labels) * (1 + math.ceil(most / BATCH))
        say(f"At most {total} requests to {llm} at {model.server}, plus any retries. Only text is sent.")
        weights_path(DEFAULT_BACKBONE)  # finds the near-duplicates: if it cannot be had, fail before paying
        proposals = _run(model, "Proposing traits", [_proposal(about, label, labels) for label in labels])
        traits = select_traits(proposals, labels, shared_backbone(DEFAULT_BACKBONE), most)
        if not traits:
            raise DataError("The model proposed no usable trait. Try another with --llm, or pass --traits.")
        say(f"Kept {len(traits)} of {sum(map(len, proposals))} proposed traits.")
    batches = [traits[start : start + BATCH] for start in range(0, len(traits), BATCH)]
    replies = iter(_run(model, "Labelling", [_labelling(about, label, batch) for label in labels for batch in batches]))
    table = QuestionTable(
        traits, {name: {q: a for _ in batches for q, a in next(replies).items()} for name in class_ids}
    )
    _check_target(out, force)  # again: the file may have appeared meanwhile
    write_table(table, out)
    warn_of_twins(table)
    print(
        printable(
            f"Wrote {len(traits)} questions for {len(class_ids)} classes to {out}. "
            "They are model-labelled: read them through."
        )
    )


def _classes(source: str, about: str) -> tuple[list[str], list[str], str]:
    """Their ids, their labels, and what the pictures are of."""
    data_set = source if source in DATA_SETS else ""
    class_ids = (
        list(read_table(QUESTIONS / f"{source}.csv").answers) if data_set else list_folder(Path(source)).class_ids
    )
    if len(class_ids) < 2:
        raise DataError(f"{source} needs at least two class folders.")
    usual = "birds" if pictures_of(data_set) == "cub" else "everyday things"
    return class_ids, labels_for(data_set, class_ids), about or usual


def _check_target(out: Path, force: bool) -> None:
    if out.is_dir():
        raise UsageError(f"{out} is a folder. --out names the CSV file.")
    if out.exists() and not force:
        raise UsageError(f"{out} exists. Pass --force to replace it.")


def _run(model: LanguageModel, title: str, queries: Sequence[Query[T]]) -> list[T]:
    cached = sum(map(model.is_cached, queries))
    say(f"{title}: {len(queries) - cached} requests to {model.name} at {model.server} ({cached} more are cached).")
    # The first goes alone: a bad key or model name then costs one request.
    replies = [model.answer(queries[0])]
    with ThreadPoolExecutor(WORKERS) as pool:  # after a failure, `map` cancels the requests not yet sent
        rest = pool.map(model.answer, queries[1:])
        return replies + list(tqdm(rest, title, total=len(queries), initial=1, disable=None))


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _proposal(about: str, label: str, labels: Sequence[str]) -> Query[list[str]]:
    def parse(reply: Any) -> list[str]:
        traits = reply.get("traits") if isinstance(reply, dict) else None
        if not isinstance(traits, list) or not traits or not all(isinstance(trait, str) for trait in traits):
            raise ValueError("it held no list of traits")
        return traits[:PROPOSALS]

    start = max(labels.index(label) - NEIGHBOURS // 2, 0)
    task = (
        f"List {PROPOSALS} traits that anyone could see in a typical photo of this class, those that best tell it "
        'from the other classes first. Each is a plain noun phrase of at most six words, like "a red crest" or '
        '"round wheels". Cover colour, shape, parts, texture and pattern. '
        "No class names, sounds, smells, uses or habits. "
        'Reply with an object of this shape: {"traits": ["<trait>", "<trait>", ...]}'
    )
    others = [other for other in labels[start : start + NEIGHBOURS] if other != label]
    schema = _object({"traits": {"type": "array", "items": {"type": "string"}, "minItems": 1, "maxItems": PROPOSALS}})
    return Query(label, {"task": task, "photos_of": about, "class": label, "other_classes": others}, schema, parse)


def _labelling(about: str, label: str, traits: Sequence[str]) -> Query[dict[str, str]]:
    # Numbered keys, all required: the schema itself then rules out a skipped or shifted answer.
    numbered = {str(number): trait for number, trait in enumerate(traits, 1)}

    def parse(reply: Any) -> dict[str, str]:
        answers = (
            {trait: plain(str(reply.get(key))) for key, trait in numbered.items()} if isinstance(reply, dict) else {}
        )
        if missing := [trait for trait in traits if answers.get(trait) not in MARKS]:
            raise ValueError(f'it had no yes, sometimes or no for "{missing[0]}"')
        return answers

    task = (
        'For each numbered trait, say whether a photo of this class shows it: "yes" in most photos, "sometimes" in '
        'a fair share (varieties, ages, views), "no" hardly ever. Say yes to every true trait, common ones too. '
        'Reply with an object that has every number as a key, of this shape: {"1": "<answer>", "2": "<answer>", ...}'
    )
    schema = _object({key: {"type": "string", "enum": ["yes", "sometimes", "no"]} for key in numbered})
    return Query(label, {"task": task, "photos_of": about, "class": label, "traits": numbered}, schema, parse)
