"""One explanation as a picture, laid out like the paper's Figure 4."""

import io
import textwrap
import warnings
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from ipcqa_core.methods.record import ExplanationRecord
from ipcqa_core.render.wording import UNFAMILIAR, percent, question_with_notes, row_of, track_record
from ipcqa_core.support.terminal import printable

INK, SOFT, BAND, SCORE = "#1d2430", "#566070", "#e4e7ee", "#4338ca"
GREEN, RED = "#2f9e5f", "#dc5149"
PILLS = {
    True: ("#0d6636", "#d7f4e1"),
    False: ("#ab1f1f", "#fde1de"),
    None: (SOFT, BAND),
}
# Inches. The columns are the picture, the question, the answer, the SparseCode bar and the best guess.
WIDTH, TOP, ROW, BOTTOM, PICTURE = 13.0, 1.55, 0.48, 0.95, 3.0
QUESTION_X, ANSWER_X, CODE_X, GUESS_X = 3.6, 6.8, 8.2, 10.5


class _Sheet:
    """A figure addressed in inches from its top left corner."""

    def __init__(self, height: float) -> None:
        self.height = height
        self.figure = Figure(figsize=(WIDTH, height), facecolor="white")

    def text(self, x: float, y: float, words: str, size: float = 11, wrap: int = 200, **style: Any) -> None:
        lines = textwrap.fill(printable(words), wrap, max_lines=2, placeholder="…")
        style = {"color": INK, "va": "center", "parse_math": False, **style}  # "$" in a name is a dollar sign
        self.figure.text(x / WIDTH, 1 - y / self.height, lines, fontsize=size, **style)

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        return self.figure.add_axes((x / WIDTH, 1 - (y + height) / self.height, width / WIDTH, height / self.height))


def explanation_figure(explanation: ExplanationRecord, file_format: str) -> bytes:
    steps, caption = explanation.steps, explanation.caption
    sheet = _Sheet(TOP + max(ROW * len(steps), PICTURE - 0.3) + BOTTOM)
    _heading(sheet, explanation)
    _picture(sheet.axes(0.3, TOP - 0.3, PICTURE, PICTURE), explanation)
    titles = ("Question", caption.score_name or "Answer", "SparseCode", "Best guess so far")
    for x, title in zip((QUESTION_X, ANSWER_X - 0.1, CODE_X + 0.6, GUESS_X), titles, strict=True):
        sheet.text(x, TOP - 0.2, title[0].upper() + title[1:], 9, color=SOFT, weight="bold")
    for index, step in enumerate(steps):
        _row(sheet, TOP + ROW * (index + 0.5), index + 1, row_of(step))
    codes = [step.coefficient for step in steps]
    axes = _bars(sheet.axes(CODE_X, TOP, 2.0, ROW * len(steps)), codes, [GREEN if c > 0 else RED for c in codes])
    axes.axvspan(-0.3, 0.3, color=BAND, zorder=0)
    if caption.score_name:
        scores = [step.score or 0.0 for step in steps]
        _bars(sheet.axes(ANSWER_X - 0.1, TOP, 1.2, ROW * len(steps)), scores, [SCORE] * len(steps))
    credit = f" Picture: {caption.credit}." if caption.credit else ""
    footer = f"ipcqa, {caption.model_title}, {explanation.method}. {caption.method_summary} The shaded band is ±0.3."
    sheet.text(0.3, sheet.height - 0.3, f"{footer} {caption.notice}{credit}", 8.5, color=SOFT)
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        sheet.figure.savefig(content, format=file_format, dpi=130)
    return content.getvalue()


def _heading(sheet: _Sheet, explanation: ExplanationRecord) -> None:
    sure = f"{percent(explanation.confidence)} sure"
    if explanation.familiar:
        title, detail = explanation.label, f"{sure}."
    else:
        title, detail = (
            UNFAMILIAR[explanation.familiarity],
            f"Closest guess: {explanation.label}, {sure}.",
        )
    if record := track_record(explanation, explanation.stage):
        detail += f" At this length the model is right on {record}."
    sheet.text(0.3, 0.42, textwrap.shorten(title, 70, placeholder="…"), 21, weight="bold")
    sheet.text(0.3, 0.85, detail, color=SOFT)


def _picture(axes: Axes, explanation: ExplanationRecord) -> None:
    preview = explanation.preview
    axes.imshow(Image.open(io.BytesIO(preview.jpeg)), extent=(0, preview.width, preview.height, 0))
    left, top, right, bottom = (
        e * s for e, s in zip(explanation.box, (preview.width, preview.height) * 2, strict=True)
    )
    axes.add_patch(
        Rectangle((left, top), right - left, bottom - top, fill=False, color="#fbbf24", lw=2.5, clip_on=False)
    )
    axes.set_anchor("N")
    axes.set_axis_off()


def _row(sheet: _Sheet, y: float, number: int, row: dict[str, Any]) -> None:
    sheet.text(QUESTION_X, y, f"{number}. {question_with_notes(row)}", 10.5, wrap=36)
    if "score" not in row:
        colour, wash = PILLS[row["answer"]]
        pill = {"boxstyle": "round,pad=0.35,rounding_size=0.8", "fc": wash, "ec": "none"}
        sheet.text(ANSWER_X, y, row["text"]["answer"], color=colour, weight="bold", bbox=pill)
    sheet.text(GUESS_X, y, f"{row['label']} {row['text']['confidence']}", 9.5, wrap=32)


def _bars(axes: Axes, values: list[float], colours: list[str]) -> Axes:
    limit = max(0.5, 1.1 * max(map(abs, values)))
    axes.barh(range(len(values)), values, height=0.5, color=colours)
    axes.axvline(0, color=SOFT, lw=0.8)
    axes.set(xlim=(-limit, limit), ylim=(len(values) - 0.5, -0.5), yticks=[])
    axes.tick_params(labelsize=8, colors=SOFT)
    axes.spines[["left", "right", "top"]].set_visible(False)
    return axes
