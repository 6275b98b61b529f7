"""Shown answers against judgements that were made blind, from the picture alone. They are model-labelled."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from ipcqa_assets import rows_of
from ipcqa_core.explainer import Explainer
from ipcqa_core.support.terminal import say
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.sight import Recall, Sight

TITLES = {
    "cub": "CUB test photos",
    "birds": "added species",
    "cifar10": "CIFAR-10 on sharp photos",
    "cifar100": "CIFAR-100 on sharp photos",
}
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
        for step in explainers[model].explain(Sight(load_picture(folder / picture), recall=recall)).steps:
            marks[f"{title}: could be judged"].append(own.get(step.question) is not None)
            if step.question not in own:
                say(f"Not judged: {model},{picture},{step.question}")
            elif own[step.question] is not None:
                marks[f"{title}: of those, true"].append(step.answer == own[step.question])
    return marks
