"""Explanations as a picture that says what the page says: one with its pins, or several side by side."""

from collections.abc import Sequence

from PIL import Image

from ipcqa_core.methods.record import ExplanationRecord
from ipcqa_core.methods.registry import CLASSIFIER_TITLES
from ipcqa_core.render import wording
from ipcqa_core.render.layout import Layout, has_parts
from ipcqa_core.render.sheet import ACCENT, INK, SOFT, WASH, Sheet
from ipcqa_core.render.wording import percent
from ipcqa_core.vision.framing import WHOLE, Box

STRONG = {True: "#12804a", False: "#cf3434", None: "#646a7c"}
PILLS = {True: ("#0b6234", "#d9f3e2"), False: ("#a81f1f", "#fde3e0"), None: (SOFT, WASH)}
MARGIN, PHOTO, SMALL_PHOTO, COLUMN, ROW = 0.4, 5.6, 3.4, 6.6, 0.66  # inches


def explanation_figure(explanation: ExplanationRecord, file_format: str) -> bytes:
    sheet = Sheet(PHOTO + COLUMN + 3 * MARGIN)
    _photo(sheet, explanation, PHOTO)
    end = _column(sheet, PHOTO + 2 * MARGIN, MARGIN, explanation)
    notes = [*wording.legend(explanation), f"{wording.settings(explanation)} {explanation.caption.method_summary}"]
    return _finish(sheet, max(end, MARGIN + PHOTO), notes, explanation, file_format)


def comparison_figure(explanations: Sequence[ExplanationRecord], file_format: str) -> bytes:
    across, first = min(len(explanations), 2), explanations[0]
    sheet, top, end = Sheet(SMALL_PHOTO + 2 * MARGIN + across * (COLUMN + MARGIN)), MARGIN, MARGIN + SMALL_PHOTO
    _photo(sheet, first, SMALL_PHOTO, pins=False)
    for place, explanation in enumerate(explanations):
        x, caption = SMALL_PHOTO + 2 * MARGIN + place % across * (COLUMN + MARGIN), explanation.caption
        top = end + MARGIN if place and not place % across else top
        sheet.text(x, top + 0.1, caption.method_title, 14, bold=True, color=ACCENT)
        about = f"{caption.method_summary} Classifier: {CLASSIFIER_TITLES[explanation.classifier]}."
        sheet.paragraph(x, top + 0.3, about, 9.5, COLUMN)
        end = max(end, _column(sheet, x, top + 0.8, explanation))
    notes = [*dict.fromkeys(note for explanation in explanations for note in wording.legend(explanation))]
    return _finish(
        sheet, end, [*notes, f"Model: {first.caption.model_title}. {wording.area(first)}"], first, file_format
    )


def _finish(sheet: Sheet, y: float, notes: list[str], explanation: ExplanationRecord, file_format: str) -> bytes:
    caption = explanation.caption
    sheet.text(MARGIN, y + 0.38, "ipcqa", 17, bold=True, color=ACCENT)
    *legend, settings = notes
    end, credit = y + 0.22, f"Photo: {caption.credit}." if caption.credit else ""
    for words in (" ".join(legend), " ".join(filter(None, [settings, caption.notice, credit]))):
        end = sheet.paragraph(MARGIN + 0.95, end, words, 8.5, sheet.width - 2 * MARGIN - 0.95) + 0.04
    return sheet.finish(max(end, y + 0.55) + 0.25, file_format)


def _cut(explanation: ExplanationRecord, square: Box, side: int) -> Image.Image:
    """The square may reach beyond the picture."""
    left, top, right, bottom = square
    inside = Box(max(left, 0), max(top, 0), min(right, 1), min(bottom, 1))
    place = [
        round(side * (edge - square[n % 2]) / (square[n % 2 + 2] - square[n % 2])) for n, edge in enumerate(inside)
    ]
    picture = explanation.preview.picture
    part = picture.resize((max(place[2] - place[0], 1), max(place[3] - place[1], 1)), box=inside.pixels(picture.size))
    canvas = Image.new("RGB", (side, side), explanation.preview.rim_colour)
    canvas.paste(part, (place[0], place[1]))
    return canvas


def _photo(sheet: Sheet, explanation: ExplanationRecord, side: float, pins: bool = True) -> None:
    layout = Layout.of(explanation)

    def at(x: float, y: float) -> tuple[float, float]:
        return MARGIN + side * min(max(x, 0.02), 0.98), MARGIN + side * min(max(y, 0.02), 0.98)

    sheet.picture(MARGIN, MARGIN, side, _cut(explanation, layout.window, 900), 0.18)
    (left, top), (right, bottom) = (at(*layout.in_window(*layout.subject[n : n + 2])) for n in (0, 2))
    for x, y, across, down in ((left, top, 1, 1), (right, top, -1, 1), (left, bottom, 1, -1), (right, bottom, -1, -1)):
        if layout.outlined:
            sheet.line((x + 0.2 * across, y), (x, y), (x, y + 0.2 * down), color="white", lw=1.6, alpha=0.85)
    if layout.enlarged:
        whole = explanation.preview.part(WHOLE, 300)
        width, height = (side / 4.5 * extent / max(whole.size) for extent in whole.size)
        x, y, box = MARGIN + 0.12, MARGIN + side - 0.12 - height, layout.window
        sheet.picture(x, y, width, whole, 0.05, layer=2)
        sheet.box(x, y, width, height, 0.05, fill=False, ec="white", lw=1.5, zorder=3)
        size = width * (box.right - box.left), height * (box.bottom - box.top)
        sheet.box(x + width * box.left, y + height * box.top, *size, 0.01, fill=False, ec="#ffd54a", lw=1.5, zorder=3)
    steps = explanation.stage.steps if pins else ()
    for number, (step, pin) in enumerate(zip(steps, layout.pins(steps), strict=True), 1):
        if pin:
            sheet.line(at(*pin.spot), at(*pin.head), color="white", lw=1.4, marker="o", markersize=4)
            sheet.disc(*at(*pin.head), 0.155, str(number), STRONG[step.answer])


def _column(sheet: Sheet, x: float, y: float, explanation: ExplanationRecord) -> float:
    """The verdict and its rows. Returns where they end."""
    y = _rows(sheet, x, _verdict(sheet, x, y, explanation), explanation)
    remarks = [wording.remarks(explanation, explanation.stage), wording.closing_remark(explanation)]
    return sheet.paragraph(x, y + 0.08, " ".join(filter(None, remarks)), 9.5, COLUMN)


def _verdict(sheet: Sheet, x: float, y: float, explanation: ExplanationRecord) -> float:
    lead, species = explanation.stage.lead, explanation.stage.guesses[0].species
    sure = wording.sureness(explanation.stage)
    if explanation.familiar:
        title, details = lead.text, [sure, *([species.scientific_name] if species and not lead.is_group else [])]
    else:
        title, details = explanation.headline, [f"Closest guess: {lead.text}", sure]
    sheet.fitted(x, y + 0.22, title, 27, COLUMN, bold=True)
    sheet.fitted(x, y + 0.64, " · ".join(filter(None, details)), 11, COLUMN, color=SOFT)
    for place, guess in enumerate(explanation.candidates[:3]):
        line = y + 0.98 + 0.23 * place
        sheet.fitted(x, line, guess.label, 10, 2.2, bold=not place)
        sheet.box(x + 2.3, line - 0.04, 3.7, 0.08, 0.04, fc=WASH)
        sheet.box(x + 2.3, line - 0.04, max(3.7 * guess.confidence, 0.04), 0.08, 0.04, fc=ACCENT)
        sheet.text(x + COLUMN, line, percent(guess.confidence), 10, bold=not place, ha="right")
    return y + 1.85


def _rows(sheet: Sheet, x: float, y: float, explanation: ExplanationRecord) -> float:
    steps, layout, parts = explanation.steps, Layout.of(explanation), has_parts(explanation)
    score_name, indent = explanation.caption.score_name, 0.7 if parts else 0.42
    if answers := not wording.only_codes(explanation):
        sheet.text(x + 4.1, y, score_name[:1].upper() + score_name[1:] or "Answer", 9, color=SOFT, ha="center")
    sheet.text(x + 5.4, y, "SparseCode", 9, color=SOFT, ha="center")
    most_code = max(abs(step.coefficient) for step in steps) or 1
    most_score = max(abs(step.score or 0) for step in steps) or 1
    for index, step in enumerate(steps):
        middle, text = y + 0.14 + ROW * (index + 0.5), wording.row_of(step)["text"]
        colour = STRONG[step.answer] if step.score is None else INK
        if parts:
            sheet.picture(x, middle - 0.27, 0.54, _cut(explanation, layout.close_up(step.point), 128), 0.1)
        sheet.disc(*((x + 0.03, middle - 0.22, 0.11) if parts else (x + 0.15, middle, 0.14)), str(index + 1), colour)
        sheet.fitted(x + indent, middle - 0.1, text["question"], 12.5, 3.1 - indent, bold=not step.spare)
        sheet.text(x + 3.52, middle, text["weight"], 9, color=SOFT, ha="right")
        notes = [f"{step.label} {text['confidence']}", "your answer" * step.corrected, text["note"]]
        sheet.fitted(x + indent, middle + 0.13, " · ".join(filter(None, notes)), 9, 3.55 - indent, color=SOFT)
        if step.score is None:
            ink, wash = PILLS[step.answer]
            sheet.box(x + 3.62, middle - 0.16, 0.96, 0.32, 0.16, fc=wash)
            sheet.fitted(x + 4.1, middle, text["answer"], 11, 0.85, bold=True, color=ink, ha="center")
        elif answers:
            _bar(sheet, x + 4.1, middle + 0.08, 0.48, step.score / most_score, ACCENT)
            sheet.text(x + 4.1, middle - 0.12, text["answer"], 9.5, ha="center")
        _bar(sheet, x + 5.4, middle, 0.68, step.coefficient / most_code, STRONG[step.coefficient >= 0])
        sheet.text(x + COLUMN, middle, text["coefficient"], 9.5, color=SOFT, ha="right")
    return y + 0.14 + ROW * len(steps)


def _bar(sheet: Sheet, zero: float, y: float, reach: float, share: float, colour: str) -> None:
    sheet.box(zero - reach, y - 0.07, 2 * reach, 0.14, 0.04, fc=WASH)
    sheet.box(zero + reach * min(share, 0), y - 0.07, max(reach * abs(share), 0.005), 0.14, 0.03, fc=colour)
    sheet.line((zero, y - 0.11), (zero, y + 0.11), color=SOFT, lw=0.8)
