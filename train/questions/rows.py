"""Finds a question table's rows in a CSV file, or among the sentences and code blocks of a chatbot's reply.

What might be a broken row is handed on as a row, so that it is refused by its line and never dropped.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ipcqa_core.errors import DataError
from ipcqa_core.models.card import MARKS
from ipcqa_core.support.names import plain, words
from ipcqa_core.support.spreadsheet import unguarded

COLUMNS = ("class", "question", "answer")
CODE_FENCE = re.compile(r"\s*(?:```|~~~)[`~]*+\s*+(?P<language>\w)?[^`]*")
GO_ON = "ask the chatbot to go on, and add its reply to the same file"
_RULE = re.compile(r"[\s|:]*+-[\s|:-]*+")  # Markdown's, under a header or between sections
_EMPHASIS = re.compile(r"\A(\*{1,2}|`)(.+)\1\Z")
_PROSE_START = re.compile(r"\s*(#+ |[-*•>]\s|\*\*|\d+[.)] )")
_SENTENCE_END = re.compile(r"[.!?:。！？：\u2600-\u27bf\ufe0f\U0001f300-\U0001faff][\"”)*_]*\Z")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    columns: list[int]  # where the class, the question and the answer are
    width: int
    markdown: bool


@dataclass(frozen=True)
class Row:
    line: int
    text: str
    cells: list[str]  # the class, the question and the answer
    surplus: list[str]  # beyond the header's columns

    @property
    def is_whole(self) -> bool:
        """A sentence can end in "yes, sometimes, no" too."""
        return plain(self.cells[2]) in MARKS and plain(self.cells[1]) not in MARKS

    @property
    def reads_as_prose(self) -> bool:
        return bool(words(self.text)) and bool(_PROSE_START.match(self.text) or _SENTENCE_END.search(self.text))


def rows_in(text: str, path: Path) -> Iterator[Row]:
    """Whatever the separator and the columns' order, and in however many pieces the table comes."""
    lines = io.StringIO(text + "\n", newline="").readlines()
    first, layout = _first_header(lines, path)
    classes: set[str] = set()
    doubtful: list[Row] = []  # the lines since the last row, header or fence: what follows decides on them
    last, opened, number = 0, 0, 0  # the lines of the last row or header, of the open fence, and of this one
    while number < len(lines):
        line, start, number = lines[number], number, number + 1
        if fence := CODE_FENCE.fullmatch(line):
            closes = opened and not fence["language"]
            yield from doubtful if closes and last > opened else _broken_end(doubtful, last)
            doubtful, opened = [], 0 if closes else number
        elif header := _header(lines, start):
            yield from _broken_end(doubtful, last)
            doubtful, layout, last = [], header, number
        elif _RULE.fullmatch(line):
            last += last == start
        elif line.strip(f'{layout.delimiter}" \t\r\n\xa0'):
            row, number = _row(lines, start, layout, path, may_span=start > first)
            if not row.is_whole and last != start and _is_underlined(lines, start):  # some other Markdown table
                number = next((n for n in range(number, len(lines)) if "|" not in lines[n]), len(lines))
            elif row.is_whole or (start > first and _resembles_row(row, layout, classes)):
                inside = opened or start == last + len(doubtful)  # in this code block, or right between two rows
                yield from (other for other in doubtful if last and (inside or not other.reads_as_prose))
                if opened and not row.is_whole and not "".join(lines[number:]).strip():
                    raise _cut_off(path, opened, row.line)
                yield row
                classes.add(plain(row.cells[0]))
                doubtful, last = [], number
            elif row.text.startswith("# "):  # a heading, or a comment in a code block
                last += last == start
            else:
                doubtful.append(row)
    if opened and last > opened:
        raise _cut_off(path, opened, doubtful[-1].line if doubtful else last)
    yield from _broken_end(doubtful, last)


def _cut_off(path: Path, opened: int, line: int) -> DataError:
    return DataError(
        f"{path}, line {line}: the reply is cut off, for the code block that opens on line {opened} never closes.\n"
        f"Delete any half-written row, and add a line with ```. If rows are missing, {GO_ON}."
    )


def _broken_end(doubtful: list[Row], last: int) -> list[Row]:
    """The line right under a row belongs to the table, unless it is a sentence."""
    return [row for row in doubtful[:1] if last and row.line == last + 1 and not row.reads_as_prose]


def _resembles_row(row: Row, layout: Layout, classes: set[str]) -> bool:
    """A sentence has a space after its commas, and a row has a class before them."""
    if plain(row.cells[2]) in MARKS and plain(row.cells[0]) in classes:
        return True
    if layout.markdown:
        return "|" in row.text and (row.text.startswith("|") or not row.reads_as_prose)
    tight = re.search(rf"[^\W\d]\"?{re.escape(layout.delimiter)}\"?\w", row.text)
    named = plain(row.cells[0]) in classes and layout.delimiter in row.text
    if row.reads_as_prose:
        return bool(tight) and (named or " ".join(words(row.cells[2])) in MARKS)
    *opening, final = ["", *words(row.text)]
    return bool(tight or named) or (final in MARKS and any(" ".join(opening).startswith(f" {c} ") for c in classes))


def _first_header(lines: list[str], path: Path) -> tuple[int, Layout]:
    for index in range(len(lines)):
        if layout := _header(lines, index):
            return index, layout
    raise DataError(
        f"{path} needs a header row that names each of the columns class, question and answer once. "
        "It must be saved as CSV or plain text."
    )


def _header(lines: list[str], index: int) -> Layout | None:
    line = lines[index][: csv.field_size_limit()]
    if "question" not in line.casefold():
        return None
    for delimiter in ",;\t|":
        markdown = delimiter == "|" and _is_underlined(lines, index)
        cells = (
            _markdown_cells(line) if markdown else next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        )
        names = [plain(cell) for cell in cells]
        if all(names.count(column) == 1 for column in COLUMNS):
            return Layout(delimiter, [names.index(column) for column in COLUMNS], len(names), markdown)
    return None


def _is_underlined(lines: list[str], index: int) -> bool:
    return any("|" in line and _RULE.fullmatch(line) for line in lines[index + 1 : index + 2])


def _row(lines: list[str], start: int, layout: Layout, path: Path, may_span: bool) -> tuple[Row, int]:
    """And its last line, since a quoted cell may hold several."""
    if layout.markdown:
        cells, end = _markdown_cells(lines[start]), start + 1
    else:
        onwards = (lines[index] for index in range(start, len(lines) if may_span else start + 1))
        reader = csv.reader(onwards, delimiter=layout.delimiter, skipinitialspace=True)
        try:
            cells, end = next(reader), start + reader.line_num
            # An open quote swallows the rows below it, which only a strict reader tells from a cell of several lines.
            if may_span and any("\n" in cell or "\r" in cell for cell in cells):
                next(csv.reader(lines[start:end], reader.dialect, strict=True))
        except csv.Error as error:
            cause = "a quotation mark is opened and not closed" if '"' in lines[start] else str(error)
            raise DataError(f"{path}, line {start + 1}: {cause}.") from error
    own = [unguarded(" ".join(cells[column].split())) if column < len(cells) else "" for column in layout.columns]
    return Row(start + 1, lines[start].strip(), own, cells[layout.width :]), end


def _markdown_cells(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
    return [re.sub(r"\\([\W_])", r"\1", _EMPHASIS.sub(r"\2", cell.strip())) for cell in cells]
