"""What the renderer in `web/` is given: its own source, and explanations as JSON."""

import base64
import json
from pathlib import Path
from typing import Any

from ipcqa_assets import RESULTS
from ipcqa_core.explanation import Explanation
from ipcqa_core.methods import METHODS

WEB = Path(__file__).parent / "web"
VIEW_SCRIPTS = ("dom", "view")
APP_SCRIPTS = (*VIEW_SCRIPTS, "picture", "explain", "compare", "game", "results", "link", "app")


def script(names: tuple[str, ...]) -> str:
    return "\n".join((WEB / f"{name}.js").read_text("utf-8") for name in names)


def stylesheet(name: str = "style") -> str:
    return (WEB / f"{name}.css").read_text("utf-8")


def script_literal(value: Any) -> str:
    """JSON that cannot end the script element that it stands in."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def view_of(explanation: Explanation) -> dict[str, Any]:
    """Every length at once, so that the slider needs no server."""
    preview = explanation.preview

    def rounded(fields: dict[str, Any]) -> dict[str, Any]:
        return {key: round(value, 5) if isinstance(value, float) else value for key, value in fields.items()}

    return {
        "model": explanation.model,
        "method": explanation.method,
        "classifier": explanation.classifier,
        "sequential": METHODS[explanation.method].querier is not None,
        "familiar": explanation.familiar,
        "length": explanation.length,
        "caption": vars(explanation.caption),
        "picture": {
            "url": data_url(preview.jpeg, "image/jpeg"),
            "width": preview.width,
            "height": preview.height,
            "box": preview.box,
        },
        "stages": [
            {
                "steps": [rounded(step.to_dict()) for step in stage.steps],
                "guesses": [rounded(vars(guess)) for guess in stage.guesses],
                "accuracy": stage.accuracy,
            }
            for stage in explanation.stages
        ],
    }


def results_view() -> dict[str, Any]:
    figure = data_url((RESULTS / "figure3.png").read_bytes(), "image/png")
    return {"figure": figure, "tables": json.loads((RESULTS / "tables.json").read_bytes())}


def document(title: str, code: str) -> str:
    """A whole page around `code`, which finds an element `root`. `title` must already be escaped."""
    frame = (WEB / "document.html").read_text("utf-8")
    return frame.format(title=title, style=stylesheet(), code=code)
