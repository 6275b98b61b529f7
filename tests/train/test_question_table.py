import csv

import pytest

from ipcqa_core.errors import DataError
from ipcqa_train.questions.table import QuestionTable, read_table, write_table

ROWS = [("class", "question", "answer"), ("rosé", "red, round petals", "yes"), ("fern", "fronds", "sometimes")]
CLEAN = QuestionTable(
    ["fronds", "red, round petals"], {"rosé": {"red, round petals": "yes"}, "fern": {"fronds": "sometimes"}}
)


def saved(tmp_path, rows, encoding="utf-8", **dialect):
    with (tmp_path / "table.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return tmp_path / "table.csv"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_spreadsheets_table_reads_like_a_clean_one(tmp_path, encoding, delimiter):
    rows = [("My plants, 2026",), (), ("", "", ""), ("Answer ", "CLASS", "Question", "notes")]
    rows += [(answer.upper(), f" {name}", question, "") for name, question, answer in ROWS[1:]] + [("", "", "", "")]
    assert read_table(saved(tmp_path, rows, encoding, delimiter=delimiter)) == CLEAN


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (ROWS[1:], "header row"),
        (ROWS[:1], "no rows"),
        ([*ROWS, ("fern", "spores", "maybe")], 'line 4: the answer is "maybe"'),
        ([*ROWS, ("fern", "spores")], 'line 4: the answer is ""'),
        ([*ROWS, ("", "spores", "yes")], "line 4: the class is empty"),
        ([*ROWS, ("Fern", "FRONDS", "no")], "line 4.*sometimes further up"),
        ([*ROWS, *(("fern", f"trait {n}", "yes") for n in range(2000))], "limit is 2000"),
    ],
)
def test_an_unclear_table_names_the_cause(tmp_path, rows, cause):
    with pytest.raises(DataError, match=cause):
        read_table(saved(tmp_path, rows))


def test_classes_on_one_side_only_are_named_with_the_closest_match():
    assert list(CLEAN.for_classes(["Fern", "ROSÉ"], "photos").answers) == ["Fern", "ROSÉ"]
    with pytest.raises(DataError) as refusal:
        CLEAN.for_classes(["ferns", "rosé"], "photos")
    assert '"fern" is in the table but not in photos, whose closest is "ferns"' in str(refusal.value)
    assert '"ferns" is in photos but not in the table, whose closest is "fern"' in str(refusal.value)


def test_formulas_are_written_as_text_and_read_back_unchanged(tmp_path):
    questions = ["'=quoted", "+1 leaf", "=1+1", "@home"]
    table = QuestionTable(questions, {"-class": dict.fromkeys(questions, "yes")})
    write_table(table, tmp_path / "table.csv")
    cells = [cell for row in csv.reader((tmp_path / "table.csv").open()) for cell in row]
    assert not any(cell[0] in "=+-@" for cell in cells)
    assert read_table(tmp_path / "table.csv") == table
