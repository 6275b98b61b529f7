"""An explanation as a file. None of them holds the picture's metadata or its folder."""

import html
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ipcqa_core.errors import UsageError
from ipcqa_core.methods.record import ExplanationRecord
from ipcqa_core.render.scripts import WEB, bundle, document, script_literal, styles
from ipcqa_core.render.view import view_of
from ipcqa_core.support.files import write_atomically

MEDIA_TYPES = {
    "png": "image/png",
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "json": "application/json",
    "html": "text/html",
}


def format_of(path: Path) -> str:
    if (extension := path.suffix[1:].lower()) not in MEDIA_TYPES:
        raise UsageError(f"Cannot save as {path.name}: the name must end in .png, .svg, .pdf, .json or .html.")
    return extension


def render(explanation: ExplanationRecord, file_format: str) -> bytes:
    if file_format == "html":
        return _html(explanation).encode()
    if file_format == "json":
        return _json(_fields(explanation))
    from ipcqa_core.render.figure import explanation_figure  # matplotlib takes a second to import

    return explanation_figure(explanation, file_format)


def render_comparison(explanations: Sequence[ExplanationRecord], file_format: str) -> bytes:
    if file_format == "html":
        raise UsageError("A comparison can be saved as PNG, SVG, PDF or JSON.")
    if file_format == "json":
        return _json(list(map(_fields, explanations)))
    from ipcqa_core.render.figure import comparison_figure

    return comparison_figure(explanations, file_format)


def save(explanation: ExplanationRecord, path: str | os.PathLike[str]) -> None:
    path = Path(path)
    if path.exists() and Path(explanation.image).is_file() and path.samefile(explanation.image):
        raise UsageError(f"{path} is the picture itself. Save under another name.")
    write_atomically(path, render(explanation, format_of(path)))


def notebook_html(explanation: ExplanationRecord) -> str:
    """In a frame, so that the notebook's styles and the explanation's leave each other alone."""
    source = html.escape(_html(explanation))
    style = f"width: 100%; height: {470 + 62 * len(explanation.steps)}px; border: 0"
    return f'<iframe title="Explanation" sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'


def _fields(explanation: ExplanationRecord) -> dict[str, Any]:
    return explanation.to_dict() | {"image": Path(explanation.image).name}


def _json(value: Any) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"


def _html(explanation: ExplanationRecord) -> str:
    code = f"{bundle(WEB / 'standalone.js')}.mountExplanation(root, {script_literal(view_of(explanation))});"
    return document(f"ipcqa: {explanation.headline}" if explanation.familiar else "ipcqa", styles(), code)
