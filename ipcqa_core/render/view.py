"""An explanation as the JSON that the renderer in `web/` draws."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from ipcqa_core.methods.record import ExplanationRecord, Guess, Stage
from ipcqa_core.methods.registry import CLASSIFIER_TITLES
from ipcqa_core.render import wording
from ipcqa_core.render.layout import Layout, Point, has_parts
from ipcqa_core.render.scripts import data_url
from ipcqa_core.render.wording import percent
from ipcqa_core.vision.framing import PREVIEW_SIDE, WHOLE

SURE_LEVELS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def view_of(explanation: ExplanationRecord, photo: bool = True) -> dict[str, Any]:
    """Every length at once, so that the slider needs no server."""
    layout, stages, parts = Layout.of(explanation), explanation.stages, has_parts(explanation)
    short = cache(rounded)

    def rows(stage: Stage) -> Iterable[dict[str, Any]]:
        for step, pin in zip(stage.steps, layout.pins(stage.steps), strict=True):
            place = {"spot": short(pin.spot), "head": short(pin.head)} if pin else None
            yield wording.row_of(step) | {"pin": place, "close_up": close_up(step.point)}

    @cache
    def close_up(point: Point | None) -> list[float] | None:
        return rounded(layout.close_up(point)) if parts else None

    def stop(level: float) -> dict[str, Any]:
        length = explanation.sure_length(level, len(stages))
        remark = wording.stop_remark(stages[length - 1], level)
        return {"level": level, "percent": percent(level), "length": length, "remark": remark}

    return {
        "model": explanation.model,
        "method": explanation.method,
        "classifier": explanation.classifier,
        "classifier_title": CLASSIFIER_TITLES[explanation.classifier],
        "sequential": explanation.caption.sequential,
        "unfamiliar": "" if explanation.familiar else explanation.headline,
        "length": explanation.length,
        "stop_at": explanation.stop_at,
        "caption": vars(explanation.caption),
        "photo": photo_of(explanation) if photo else None,
        "window": rounded(layout.window),
        "enlarged": layout.enlarged,
        "subject": rounded(layout.subject),
        "outlined": layout.outlined,
        "only_codes": wording.only_codes(explanation),
        "legend": wording.legend(explanation),
        "workings": wording.workings(explanation),
        "settings": wording.settings(explanation),
        "stops": list(map(stop, sorted({*SURE_LEVELS, explanation.stop_at or SURE_LEVELS[0]}))),
        "stages": [
            {
                "steps": list(rows(stage)),
                "lead": vars(stage.lead) | {"percent": percent(stage.lead.confidence), "sure": wording.sureness(stage)},
                "guesses": [guess_view(guess) for guess in stage.guesses],
                "remarks": wording.remarks(explanation, stage),
                "record": wording.accuracy_remark(explanation, stage),
            }
            for stage in stages
        ],
    }


def photo_of(explanation: ExplanationRecord) -> dict[str, Any]:
    """Layers: the whole picture, and over it a sharper copy of what surrounds a small subject."""
    layout, preview = Layout.of(explanation), explanation.preview
    jpegs = [(WHOLE, preview.jpeg)]
    if layout.enlarged and max(layout.size) > PREVIEW_SIDE:
        left, top, right, bottom = layout.window
        around = WHOLE.moved_to(((left + right) / 2, (top + bottom) / 2), 1.6 * (right - left), bottom - top)
        jpegs.append((around, preview.jpeg_of(around)))
    layers = [{"area": area, "url": data_url(jpeg, "image/jpeg")} for area, jpeg in jpegs]
    return {"width": layout.size[0], "height": layout.size[1], "layers": layers, "rim": preview.rim_colour}


def rounded(shares: Iterable[float]) -> list[float]:
    return [round(share, 4) for share in shares]


def guess_view(guess: Guess) -> dict[str, Any]:
    return vars(guess) | {"species": guess.species and vars(guess.species), "percent": percent(guess.confidence)}
