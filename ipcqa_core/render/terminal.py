"""An explanation as a table in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ipcqa_core.methods.record import ExplanationRecord
from ipcqa_core.render.wording import percent, question_with_notes, remarks, row_of, track_record
from ipcqa_core.support.terminal import printable

STYLES = {True: "bold green", False: "bold red", None: ""}
BAR_CELLS = 8


def _text(words: str, style: str = "") -> Text:
    return Text(printable(words), style)  # a plain string would be read as markup


def show_source(console: Console, explanation: ExplanationRecord) -> None:
    console.print(_text(f"{explanation.image}  (model: {explanation.model})", "dim"), soft_wrap=True)


def show_hint(console: Console, hint: str) -> None:
    console.print(_text(hint, "yellow"), soft_wrap=True)


def show_unfamiliar(console: Console, explanation: ExplanationRecord, hints: list[str]) -> None:
    show_hint(console, " ".join([f"{explanation.headline}.", *hints]))


def show_steps(console: Console, explanation: ExplanationRecord, wanted_confidence: float | None) -> None:
    _show_verdict(console, explanation, wanted_confidence)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in ("#", "Question", explanation.caption.score_name or "Answer", "SparseCode", "Best guess so far"):
        table.add_column(title, no_wrap=title in ("#", "Answer", "SparseCode"), overflow="fold")
    limit = max(0.5, *(abs(step.coefficient) for step in explanation.steps))
    for number, row in enumerate(map(row_of, explanation.steps), 1):
        text, code = row["text"], row["coefficient"]
        bar = _text("▇" * round(BAR_CELLS * abs(code) / limit), "green" if code > 0 else "red")
        cells = _text(text["answer"], STYLES[row["answer"]]), _text(f"{text['coefficient']} ") + bar
        question = _text(question_with_notes(row)) + _text(f" [{row['part']}]" if "part" in row else "", "dim")
        table.add_row(
            str(number),
            question,
            *cells,
            _text(f"{row['label']} {text['confidence']}"),
            style="dim" if "spare" in row else None,
        )
    console.print(table)
    if said := remarks(explanation, explanation.stage):
        console.print(_text(said, "dim"), end="\n\n")


def _show_verdict(console: Console, explanation: ExplanationRecord, wanted_confidence: float | None) -> None:
    """Under a group comes its likeliest species, which is what the remark and the link are about."""
    lead, remark = explanation.stage.lead, _remark(explanation, wanted_confidence)
    sure = f"{percent(explanation.confidence)} sure{remark}"
    if lead.is_group:
        console.print(_text(lead.text, "bold") + _text(f"  {percent(lead.confidence)} sure of the group"))
        console.print(_text(f"Most likely {explanation.label}, {sure}"))
    else:
        console.print(_text(lead.text, "bold") + _text(f"  {sure}"))
    if (species := explanation.candidates[0].species) and (species.scientific_name or species.link):
        console.print(_text(species.scientific_name, "italic") + _text(f"  {species.link}", "dim"), soft_wrap=True)


def _remark(explanation: ExplanationRecord, wanted: float | None) -> str:
    if wanted is not None:  # the accuracy at a fixed length says little about an explanation that chose to stop there
        return f"; it never got {wanted:.0%} sure" if explanation.confidence < wanted else ""
    record = track_record(explanation, explanation.stage)
    return record and f"; right on {record} at this length"
