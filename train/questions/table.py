"""Question tables: CSV files with the columns class, question and answer."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import chardet

from ipcqa_core.errors import DataError
from ipcqa_core.methods.free_questions import MAX_QUESTION_LENGTH
from ipcqa_core.models.card import MARKS
from ipcqa_core.support.files import write_atomically
from ipcqa_core.support.names import closest, plain
from ipcqa_core.support.spreadsheet import guarded
from ipcqa_core.support.terminal import say
from ipcqa_train.questions.rows import COLUMNS, GO_ON, Row, rows_in

MAX_BYTES, MAX_QUESTIONS = 50 * 2**20, 2000


@dataclass(frozen=True)
class QuestionTable:
    questions: list[str]
    answers: dict[str, dict[str, str]]  # class -> question -> yes, sometimes or no; a missing pair is no

    def marks(self, class_id: str) -> str:
        return "".join(MARKS[self.answers[class_id].get(question, "no")] for question in self.questions)

    def for_classes(self, class_ids: Sequence[str], source: str) -> "QuestionTable":
        """Keyed by the pictures' own class names, without the questions that are No for every class."""
        ours = {plain(name): name for name in self.answers}
        theirs = {plain(name): name for name in class_ids}
        if len(theirs) < len(class_ids):
            twin = next(name for name in class_ids if theirs[plain(name)] != name)
            raise DataError(f'The classes "{twin}" and "{theirs[plain(twin)]}" of {source} have the same name.')
        problems = [*_strays(ours, theirs, "the table", source), *_strays(theirs, ours, source, "the table")]
        if ours.keys() < theirs.keys():
            problems.append(f"Add rows for them. If the table is a reply that stopped early, {GO_ON}.")
        if problems:
            raise DataError("\n".join(["The table and the pictures have different classes.", *problems]))
        answers = {name: self.answers[ours[key]] for key, name in theirs.items()}
        used = [q for q in self.questions if any(row.get(q, "no") != "no" for row in answers.values())]
        if not used:
            raise DataError("Every answer in the table is no. Give each class some traits that it shows.")
        return QuestionTable(used, answers)

    def extended(self, more: "QuestionTable") -> "QuestionTable":
        """With more rows, for its own classes or for new ones. Spellings that it already has are kept."""
        names, questions = ({plain(text): text for text in texts} for texts in (self.answers, self.questions))
        answers = {name: dict(row) for name, row in self.answers.items()}
        for name, row in more.answers.items():
            own = answers.setdefault(names.get(plain(name), name), {})
            own |= {questions.setdefault(plain(question), question): answer for question, answer in row.items()}
        return QuestionTable(sorted(questions.values(), key=plain), answers)

    def twins(self) -> list[list[str]]:
        """Groups of classes with the same answer to every question."""
        groups = defaultdict(list)
        for name in self.answers:
            groups[self.marks(name)].append(name)
        return [group for group in groups.values() if len(group) > 1]


def warn_of_twins(table: QuestionTable) -> None:
    for group in table.twins():
        say(
            f"Warning: the table cannot tell these classes apart: {', '.join(group)}. Add a trait in which they differ."
        )


def _strays(own: dict[str, str], other: dict[str, str], here: str, there: str) -> Iterator[str]:
    strays = [name for key, name in own.items() if key not in other]
    for name in strays[:20]:
        yield f'  "{name}" is in {here} but not in {there}, whose closest is "{closest(name, list(other.values()))}".'
    if len(strays) > 20:
        yield f"  … and {len(strays) - 20} more in {here}."


def read_text(path: Path) -> str:
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise DataError(f"{path} is too large: the limit is {MAX_BYTES // 2**20} MB.")
    content = path.read_bytes()
    # Among the code pages of DOS and mainframes, one would fit a short Windows-1252 table by chance.
    encoding = chardet.detect(
        content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=MAX_BYTES, no_match_encoding=None
    )["encoding"]
    if encoding is None or "\0" in (text := content.decode(encoding)):
        raise DataError(
            f"{path} is not a text file. Save a reply as plain text; from a spreadsheet, save it as CSV UTF-8."
        )
    return text


def read_table(path: Path) -> QuestionTable:
    answers: dict[str, dict[str, str]] = {}
    # The first spelling of a class or question stands for all that differ only in case or spacing.
    classes: dict[str, str] = {}
    questions: dict[str, str] = {}
    for row in rows_in(read_text(path), path):
        where, name, question, answer = f"{path}, line {row.line}", row.cells[0], row.cells[1], row.cells[2].casefold()
        if fault := _fault(row):
            raise DataError(f"{where}: {fault}.\n  {row.text[:100]}")
        name, question = classes.setdefault(plain(name), name), questions.setdefault(plain(question), question)
        if len(questions) > MAX_QUESTIONS:
            raise DataError(f"{path} has too many questions: the limit is {MAX_QUESTIONS}.")
        if (earlier := answers.setdefault(name, {}).setdefault(question, answer)) != answer:
            raise DataError(f'{where}: "{name}" and "{question}" is {answer} here, but {earlier} further up.')
    if not answers:
        raise DataError(f"{path} has no rows below its header.")
    return QuestionTable(
        sorted(questions.values(), key=plain), answers
    )  # sorted, so that the rows' order does not matter


def _fault(row: Row) -> str | None:
    name, question, answer = row.cells
    if not (question or answer):
        return "this is not a whole row of class, question and answer. Complete it, or delete it"
    if not (plain(name) and plain(question)):
        return f"the {'question' if plain(name) else 'class'} is empty"
    if any(plain(cell) in MARKS for cell in row.surplus):
        return "the row has more cells than the header. Put quotation marks around a cell that holds the separator"
    if answer.casefold() not in MARKS:
        cut = f". If the reply is cut off here, delete the row, {GO_ON}" * any(m.startswith(answer) for m in MARKS)
        return f'the answer is "{answer[:40]}", but must be yes, sometimes or no{cut}'
    if len(question) > MAX_QUESTION_LENGTH:
        return f"the question is longer than {MAX_QUESTION_LENGTH} characters"
    return None


def write_table(table: QuestionTable, path: Path) -> None:
    content = io.StringIO()
    writer = csv.writer(content, lineterminator="\n")
    writer.writerow(COLUMNS)
    for name, row in table.answers.items():
        for question in table.questions:
            writer.writerow(map(guarded, (name, question, row.get(question, "no"))))
    write_atomically(path, content.getvalue().encode("utf-8-sig"))  # the mark is for Excel
