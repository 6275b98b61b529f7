"""What the renderer in `web/` is given: its own source, and explanations as JSON."""

import base64
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ipcqa_assets import RESULTS
from ipcqa_core.methods.record import ExplanationRecord, Guess
from ipcqa_core.render.wording import out_of_view, percent, row_of, track_record

WEB = Path(__file__).parent / "web"
SURE_LEVELS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def sources(*paths: Path) -> str:
    return "\n".join(path.read_text("utf-8") for path in paths)


def renderer() -> str:
    return sources(WEB / "dom.js", WEB / "view.js")


def script_literal(value: Any) -> str:
    """JSON that cannot end the script element that it stands in."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def view_of(explanation: ExplanationRecord) -> dict[str, Any]:
    """Every length at once, so that the slider needs no server."""
    preview, stages = explanation.preview, explanation.stages

    return {
        "model": explanation.model,
        "method": explanation.method,
        "classifier": explanation.classifier,
        "sequential": explanation.caption.sequential,
        "familiar": explanation.familiar,
        "length": explanation.length,
        "caption": vars(explanation.caption),
        "picture": {
            "url": data_url(preview.jpeg, "image/jpeg"),
            "width": preview.width,
            "height": preview.height,
        },
        "box": explanation.box,
        "subject": explanation.subject,
        "out_of_view": out_of_view(explanation),
        "stops": [(level, percent(level), explanation.sure_length(level, len(stages))) for level in SURE_LEVELS],
        "stages": [
            {
                "steps": [row_of(step) for step in stage.steps],
                "guesses": [guess_view(guess) for guess in stage.guesses],
                "record": track_record(explanation, stage),
            }
            for stage in stages
        ],
    }


def guess_view(guess: Guess) -> dict[str, Any]:
    return asdict(guess) | {"percent": percent(guess.confidence)}


def results_view() -> dict[str, Any]:
    figure = data_url((RESULTS / "figure3.png").read_bytes(), "image/png")
    return {"figure": figure, "tables": json.loads((RESULTS / "tables.json").read_bytes())}


def document(title: str, code: str) -> str:
    """A whole page around `code`, which finds an element `root`. `title` must already be escaped."""
    frame = (WEB / "document.html").read_text("utf-8")
    return frame.format(title=title, style=sources(WEB / "style.css"), code=code)
