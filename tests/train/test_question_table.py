import csv

import pytest

from ipcqa_core.errors import DataError
from ipcqa_train.questions.table import QuestionTable, read_table, write_table
from ipcqa_train.questions.trait_list import read_traits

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


@pytest.mark.parametrize(
    ("encoding", "name", "question"),
    [
        ("cp1252", "Möwe", "grüne Füße"),
        ("cp1252", "jalapeño", "a 5–10 cm pod"),
        ("cp1252", "Clark’s nutcracker", "“spotted” wings"),
        ("cp1252", "crème brûlée", "a crust"),
        ("cp1251", "берёза", "белая кора"),
        ("cp1250", "róża", "czerwone płatki"),
        ("cp1253", "τριαντάφυλλο", "κόκκινα πέταλα"),
        ("cp932", "バラ", "赤い花びら"),
    ],
)
def test_a_short_table_in_a_code_page_keeps_its_letters(tmp_path, encoding, name, question):
    table = read_table(saved(tmp_path, [ROWS[0], (name, question, "yes"), ROWS[2]], encoding))
    assert table.answers[name] == {question: "yes"}


def test_an_accent_far_down_a_table_is_read(tmp_path):
    assert read_table(saved(tmp_path, [ROWS[0], *[ROWS[2]] * 12_000, ROWS[1]], "cp1252")) == CLEAN


def test_a_workbook_is_not_text(tmp_path):
    (tmp_path / "table.csv").write_bytes(b"PK\3\4" + bytes(range(256)))
    with pytest.raises(DataError, match="save it as CSV"):
        read_table(tmp_path / "table.csv")


@pytest.mark.parametrize("row", ['rose,"thorns,yes', 'rose,thorns,yes,"a note'])
@pytest.mark.parametrize(
    "below", ["", "\nfern,fronds,yes\n", '\nfern,"fronds",yes\n', "\nfern,fronds,yes" * 10_000], ids=len
)
def test_an_open_quote_is_blamed_on_its_own_line(tmp_path, row, below):
    (tmp_path / "table.csv").write_text(f'class,question,answer\nrose,"red\npetals",yes\n{row}{below}')
    with pytest.raises(DataError, match="line 4: a quotation mark"):
        read_table(tmp_path / "table.csv")


def test_closed_quotes_may_hold_lines_and_be_followed_by_spaces(tmp_path):
    (tmp_path / "table.csv").write_text('class,question,answer\nrose,"red\npetals",yes\nrose, "thorns" ,yes')
    assert read_table(tmp_path / "table.csv").questions == ["red petals", "thorns"]


def test_a_list_of_traits_loses_its_bullets_and_numbers(tmp_path):
    marks = [
        "1. ",
        "12) ",
        "(3) ",
        "4.",
        "5 - ",
        "6\t",
        "1.2. ",
        "a) ",
        "b. ",
        "- ",
        "-",
        "  * ",
        "•",
        "\uf0b7\t",
        "- [x] ",
    ]
    kept = ["3 toes", "2.5 cm ears", "+1 leaf", "5 - 7 petals", "4-petalled flowers", "a red crest", "V. shape"]
    lines = [f"{mark}trait {number}" for number, mark in enumerate(marks)] + ["---", "7.", *kept, "8. 3 toes"]
    (tmp_path / "traits.txt").write_text("\n".join(lines), "utf-8")
    assert read_traits(tmp_path / "traits.txt") == [f"trait {number}" for number in range(len(marks))] + kept


def test_a_code_fence_is_not_a_row_or_a_trait(tmp_path):
    assert read_table(saved(tmp_path, [("```csv",), *ROWS, ("```",)])) == CLEAN
    assert read_traits(saved(tmp_path, [("```text",), ("fronds",), ("```",)])) == ["fronds"]
