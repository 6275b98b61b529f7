"""Free questions against answers that were given from the picture alone. They are model-labelled."""

from itertools import groupby
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import typer

from ipcqa_assets import AUDITS, rows_of
from ipcqa_core.choosing import Chooser
from ipcqa_core.methods import free_questions
from ipcqa_core.vision.pictures import load_picture
from ipcqa_core.vision.sight import Recall, Sight
from ipcqa_train.data.encoder_cache import cached_encoders
from ipcqa_train.evaluate.judged import JUDGEMENTS

LEVELS = (0.65, 0.7, 0.75, 0.8)


def free_answers(labels: Path, chooser: Chooser, folder: Path, recall: Recall) -> dict[str, list[bool]]:
    """`labels` has the columns picture, question and answer. Pictures are paths under `folder`."""
    pairs = []
    for picture, rows in groupby(rows_of(labels), lambda row: row["picture"]):
        explainer = chooser.choose(sight := Sight(load_picture(folder / picture), recall=recall))
        pairs += [(explainer.ask(sight, row["question"]).answer, JUDGEMENTS[row["answer"]]) for row in rows]
    return {
        "Free questions: get a Yes or No": [answer is not None for answer, _ in pairs],
        "Free questions: of those, right": [answer == truth for answer, truth in pairs if answer is not None],
    }


def sweep(data: Path) -> None:
    """What each value of `SURE` gives on the tuning questions. DATA is the folder that holds their pictures."""
    chooser = Chooser.load()
    with cached_encoders() as recall:
        for level in LEVELS:
            with patch.object(free_questions, "SURE", level):
                marks = free_answers(AUDITS / "free_questions_tuning.csv", chooser, data, recall)
            print(level, *(f"{title}: {mean(cases):.1%}" for title, cases in marks.items()), sep="; ")


if __name__ == "__main__":
    typer.run(sweep)
