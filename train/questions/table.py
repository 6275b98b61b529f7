"""Question tables: CSV files with the columns class, question and answer."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import chardet

from ipcqa_core.errors import DataError
from ipcqa_core.methods.free_questions import MAX_QUESTION_LENGTH
from ipcqa_core.models.card import MARKS
from ipcqa_core.support.files import write_atomically
from ipcqa_core.support.names import closest, plain
from ipcqa_core.support.terminal import say

COLUMNS = ("class", "question", "answer")
MAX_BYTES, MAX_QUESTIONS, MAX_TITLE_LINES = 50 * 2**20, 2000, 20
CODE_FENCE = re.compile(r"\s*```\w*\s*")  # comes along with a table or list that is copied from a chat
# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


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
        raise DataError(f"{path} is not a text file. From a spreadsheet, save it as CSV UTF-8.")
    return text


def read_table(path: Path) -> QuestionTable:
    answers: dict[str, dict[str, str]] = {}
    # The first spelling of a class or question stands for all that differ only in case or spacing.
    classes: dict[str, str] = {}
    questions: dict[str, str] = {}
    for line, (name, question, answer) in _rows(path):
        where, answer = f"{path}, line {line}", answer.casefold()
        if not (plain(name) and plain(question)):
            raise DataError(f"{where}: the {'question' if plain(name) else 'class'} is empty.")
        if answer not in MARKS:
            raise DataError(f'{where}: the answer is "{answer[:40]}", but must be yes, sometimes or no.')
        if len(question) > MAX_QUESTION_LENGTH:
            raise DataError(f"{where}: the question is longer than {MAX_QUESTION_LENGTH} characters.")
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


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Line numbers and the three cells, whatever the separator, the columns' order and what stands above."""
    lines = io.StringIO(read_text(path) + "\n", newline="").readlines()
    start, delimiter, columns = _header(path, lines)
    reader, done = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True), start
    try:
        for row in reader:
            # An open quote swallows the rows below it, which only a strict reader tells from a cell of several lines.
            if any("\n" in cell or "\r" in cell for cell in row):
                own_lines = lines[done : start + reader.line_num]
                next(csv.reader(own_lines, delimiter=delimiter, skipinitialspace=True, strict=True))
            cells = [_unquoted(row[column]) if column < len(row) else "" for column in columns]
            if any(cells) and tuple(map(plain, cells)) != COLUMNS and not CODE_FENCE.fullmatch(lines[done]):
                yield done + 1, cells
            done = start + reader.line_num
    except csv.Error as error:
        cause = "a quotation mark is opened and not closed" if '"' in lines[done] else str(error)
        raise DataError(f"{path}, line {done + 1}: {cause}.") from error


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[int]]:
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for number, line in islice(filled, MAX_TITLE_LINES):
        for delimiter in ",;\t|":
            row = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
            cells = [plain(cell) for cell in row]
            if all(cells.count(column) == 1 for column in COLUMNS):
                return number, delimiter, [cells.index(column) for column in COLUMNS]
    raise DataError(f"{path} needs a header row that names each of the columns class, question and answer once.")


def _unquoted(cell: str) -> str:
    cell = " ".join(cell.split())
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_table(table: QuestionTable, path: Path) -> None:
    content = io.StringIO()
    writer = csv.writer(content, lineterminator="\n")
    writer.writerow(COLUMNS)
    for name, row in table.answers.items():
        for question in table.questions:
            cells = (name, question, row.get(question, "no"))
            writer.writerow("'" + cell if _FORMULA.match(cell) else cell for cell in cells)
    write_atomically(path, content.getvalue().encode())
