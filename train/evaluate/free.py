"""Free questions against answers that were given from the picture alone. They are model-labelled."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import typer

from ipcqa_assets import AUDITS, rows_of
from ipcqa_core.choosing import Chooser
from ipcqa_core.methods.free_questions import Answer
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.sight import Recall, Sight
from ipcqa_train.data.encoder_cache import cached_encoders

LEVELS = (0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9)


def _asked(labels: Path, chooser: Chooser, folder: Path, recall: Recall) -> Iterator[tuple[Answer, bool]]:
    for picture, rows in groupby(rows_of(labels), lambda row: row["picture"]):
        explainer = chooser.choose(sight := Sight(load_picture(folder / picture), recall=recall))
        for row in rows:
            yield explainer.ask(sight, row["question"]), {"yes": True, "no": False}[row["answer"]]


def free_answers(labels: Path, chooser: Chooser, folder: Path, recall: Recall) -> dict[str, list[bool]]:
    """`labels` has the columns picture, question and answer. Pictures are paths under `folder`."""
    pairs = [(reply.answer, truth) for reply, truth in _asked(labels, chooser, folder, recall)]
    return {
        "free questions that get a Yes or No": [answer is not None for answer, _ in pairs],
        "free answers that are right": [answer == truth for answer, truth in pairs if answer is not None],
    }


def sweep(data: Path) -> None:
    """What each value of `SURE` gives on the tuning questions. DATA is the folder that holds their pictures."""
    with cached_encoders() as recall:
        asked = list(_asked(AUDITS / "free_questions_tuning.csv", Chooser.load(), data, recall))
    for level in LEVELS:
        marks = [
            (reply.probability > 0.5) == truth
            for reply, truth in asked
            if reply.probability is not None and (abs(reply.probability - 0.5) >= level - 0.5)
        ]
        print(f"{level:.2f}: {len(marks) / len(asked):.1%} answered, {sum(marks) / len(marks):.1%} of them right")


if __name__ == "__main__":
    typer.run(sweep)
