"""The browser's files, joined into one document. From a disk or a notebook, a browser loads no modules."""

import base64
import html
import json
import re
from pathlib import Path
from typing import Any

WEB, FONTS = Path(__file__).parent / "web", Path(__file__).parent / "fonts"
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(.+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function|const) (\w+))", re.MULTILINE)


def bundle(entry: Path) -> str:
    """An expression for the exports of an ES module. It and its imports may use only named imports and exports."""
    places: dict[Path, str] = {}
    parts = ["const modules = [];"]

    def link(path: Path) -> str:
        if path not in places:
            source = path.read_text("utf-8")
            source = _IMPORT.sub(lambda m: f"const {m[1]} = {link((path.parent / m[2]).resolve())};", source)
            names, body = ", ".join(name for _, name in _EXPORT.findall(source)), _EXPORT.sub(r"\1", source)
            places[path] = f"modules[{len(places)}]"
            parts.append(f"{places[path]} = (() => {{\n{body}\nreturn {{ {names} }};\n}})();")
        return places[path]

    last = link(entry)
    return "\n".join(["(() => {", '"use strict";', *parts, f"return {last};", "})()"])


def styles(*more: Path) -> str:
    faces = (
        f'@font-face {{ font-family: "ipcqa Inter"; font-weight: {path.stem.rpartition("-")[2]}; '
        f"src: url({data_url(path.read_bytes(), 'font/ttf')}); }}"
        for path in sorted(FONTS.glob("*.ttf"))
    )
    return "\n".join([*faces, *(path.read_text("utf-8") for path in (WEB / "style.css", *more))])


def script_literal(value: Any) -> str:
    """JSON that cannot end the script element that it stands in."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def document(title: str, style: str, code: str, head: str = "") -> str:
    """A whole page around `code`, which finds an element `root`."""
    frame = (WEB / "document.html").read_text("utf-8")
    return frame.format(title=html.escape(title), head=head, style=style, code=code)
