"""Shown answers against judgements that were made blind, from the picture alone. They are model-labelled."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from ipcqa_assets import rows_of
from ipcqa_core.explainer import Explainer
from ipcqa_core.models.card import MARKS
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.sight import Recall, Sight
from ipcqa_train.data.bird_photos import LIST

TITLES = {
    "cub": "CUB test photos",
    "birds": "added species",
    "cifar10": "CIFAR-10 on sharp photos",
    "cifar100": "CIFAR-100 on sharp photos",
}
JUDGED_ROWS = 8
JUDGEMENTS = {"yes": True, "no": False, "unsure": None}


def judged_answers(
    labels: Path, explainers: Mapping[str, Explainer], folder: Path, recall: Recall
) -> dict[str, list[bool]]:
    """`labels` has the columns model, picture, question and judgement. Pictures are paths under `folder`."""
    judged: dict[tuple[str, str], dict[str, bool | None]] = defaultdict(dict)
    for row in rows_of(labels):
        judged[row["model"], row["picture"]][row["question"]] = JUDGEMENTS[row["judgement"]]
    marks: dict[str, list[bool]] = defaultdict(list)
    for (model, picture), own in judged.items():
        title = f"Blind audit, {TITLES[model]}"
        explanation = explainers[model].explain(Sight(load_picture(folder / picture), recall=recall))
        if model == "birds":
            visible = [question for question in _marks_of(explainers[model], picture) if own.get(question)]
            marks[f"{title}: visible marks affirmed"] += [explanation.all_answers[q] is True for q in visible]
        for step in explanation.steps:
            marks[f"{title}: could be judged"].append(own.get(step.question) is not None)
            if step.question not in own:
                say(f"Not judged: {model},{picture},{step.question}")
            elif own[step.question] is not None:
                marks[f"{title}: of those, true"].append(step.answer == own[step.question])
    return marks


def _marks_of(explainer: Explainer, picture: str) -> list[str]:
    """The questions that are yes in the row of a listed photo's species."""
    card = explainer.model.card
    class_id = next(row["class"] for row in rows_of(LIST) if picture.endswith(f"{row['repository']}/{row['path']}"))
    row = zip(card.questions, card.table[card.class_ids.index(class_id)], strict=True)
    return [question for question, mark in row if mark == MARKS["yes"]]


def judged_rows(
    labels: Path, explainers: Mapping[str, Explainer], folder: Path, recall: Recall
) -> dict[str, list[bool]]:
    """`labels` has the columns model, picture, projection, question and judgement: fine, repeat or vague."""
    marks: dict[str, list[bool]] = defaultdict(list)
    for (name, picture, projection), rows in groupby(rows_of(labels), itemgetter("model", "picture", "projection")):
        model, judged = explainers[name].model, {row["question"]: row["judgement"] for row in rows}
        if projection == "no":
            model = model.with_selection(replace(model.card.selection, projection=0))
        steps = Explainer(model).explain(Sight(load_picture(folder / picture), recall=recall), JUDGED_ROWS).steps
        if [step.question for step in steps] != list(judged):  # a repeat is one only after the same rows
            say(f"Not judged: the rows of {name},{picture}")
            continue
        title = f"Rows up to {JUDGED_ROWS} that repeat or are vague, {'birds' if model.card.is_of_birds else 'CIFAR'}"
        marks[title + ", without the projection" * (projection == "no")] += [word != "fine" for word in judged.values()]
    return marks
