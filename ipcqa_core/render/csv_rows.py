"""Explanations as CSV, a row for each picture."""

import csv
from typing import TextIO

from ipcqa_core.methods.record import ExplanationRecord, Step
from ipcqa_core.render.wording import WORDS
from ipcqa_core.support.spreadsheet import UTF8_MARK, guarded
from ipcqa_core.support.terminal import printable

VERDICT = ("file", "model", "label", "confidence", "familiar", "headline", "headline_confidence")


class CsvRows:
    """The header goes out with the first row, so a command that is refused prints nothing."""

    def __init__(self, stream: TextIO, steps: int) -> None:
        self._stream, self._begun = stream, False
        pairs = (f"{kind}_{number}" for number in range(1, steps + 1) for kind in ("question", "answer"))
        self._columns = [*VERDICT, *pairs, "error"]
        # All text is quoted, or a spreadsheet that splits at semicolons would find new cells in a file's name.
        self._writer = csv.DictWriter(stream, self._columns, None, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)

    def write(self, explanation: ExplanationRecord) -> None:
        cells: dict[str, str | float] = {
            "file": explanation.image,
            "model": explanation.model,
            "label": explanation.label,
            "confidence": round(explanation.confidence, 4),
            "familiar": str(explanation.familiar).lower(),
            "headline": explanation.headline,
        }
        if explanation.headline_confidence is not None:
            cells["headline_confidence"] = round(explanation.headline_confidence, 4)
        for number, step in enumerate(explanation.steps, 1):
            cells |= {f"question_{number}": step.question, f"answer_{number}": _answer(step)}
        self._write(cells)

    def write_error(self, file: str, error: Exception) -> None:
        self._write({"file": file, "error": str(error)})

    def _write(self, cells: dict[str, str | float]) -> None:
        if not self._begun:
            print(UTF8_MARK * (not self._stream.isatty()) + ",".join(self._columns), file=self._stream)
            self._begun = True
        self._writer.writerow({key: guarded(printable(c)) if isinstance(c, str) else c for key, c in cells.items()})
        self._stream.flush()


def _answer(step: Step) -> str | float:
    return WORDS[step.answer].lower() if step.score is None else round(step.score, 4)
