"""A matplotlib figure in the page's colours and type, addressed in inches from its top left corner."""

import io
import textwrap
import warnings
from typing import Any

from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, fontManager
from matplotlib.patches import Circle, FancyBboxPatch
from PIL import Image

from ipcqa_core.render.scripts import FONTS
from ipcqa_core.support.terminal import printable

INK, SOFT, PAPER, WASH, ACCENT = "#191c2b", "#5b6072", "#fcfbf8", "#eeedf0", "#4a3fd6"
FAMILY = ["ipcqa Inter", "DejaVu Sans"]  # the second has the signs and scripts that the first lacks
LETTER = 0.0074  # a letter's mean width, in inches for each point of its size

fontManager.ttflist += [  # as the weights that both families have
    FontEntry(fname=str(FONTS / name), name=FAMILY[0], size="scalable", weight=weight)
    for name, weight in (("inter-400.ttf", 400), ("inter-600.ttf", 700))
]


def saved(figure: Figure, file_format: str, dpi: int) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        quick: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}} if file_format == "png" else {}
        figure.savefig(content, format=file_format, dpi=dpi, **quick)
    return content.getvalue()


def wrapped(words: str, size: float, width: float, most: int | None = None) -> list[str]:
    return textwrap.wrap(printable(words), int(width / (LETTER * size)), max_lines=most, placeholder="…")


class Sheet:
    def __init__(self, width: float) -> None:
        self.width, self.figure = width, Figure(facecolor=PAPER)
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()

    def text(self, x: float, y: float, words: str, size: float = 11, bold: bool = False, **style: Any) -> None:
        style = {"color": INK, "va": "center_baseline", "parse_math": False, "zorder": 6, **style}  # "$" stays a "$"
        self.axes.text(x, y, printable(words), fontsize=size, family=FAMILY, weight=700 if bold else 400, **style)

    def fitted(self, x: float, y: float, words: str, size: float, width: float, **style: Any) -> None:
        """On one line: smaller if it is long, and cut short if it is very long."""
        size = max(min(size, width / (1.05 * LETTER * max(len(words), 1))), 0.55 * size)
        self.text(x, y, "".join(wrapped(words, size, width, 1)), size, **style)

    def paragraph(self, x: float, y: float, words: str, size: float, width: float) -> float:
        """Returns where it ends."""
        for line in wrapped(words, size, width):
            self.text(x, y + size / 100, line, size, color=SOFT)
            y += size / 50
        return y

    def box(self, x: float, y: float, width: float, height: float, radius: float, **style: Any) -> FancyBboxPatch:
        shape = f"round,pad=0,rounding_size={min(radius, width / 2, height / 2)}"
        self.axes.add_artist(patch := FancyBboxPatch((x, y), width, height, shape, **{"lw": 0, "zorder": 2, **style}))
        return patch

    def disc(self, x: float, y: float, radius: float, words: str, colour: str) -> None:
        self.axes.add_artist(Circle((x, y), radius, fc=colour, ec="white", lw=10 * radius, zorder=5))
        self.text(x, y, words, 72 * radius, bold=True, color="white", ha="center")

    def line(self, *points: tuple[float, float], **style: Any) -> None:
        self.axes.plot(*zip(*points, strict=True), **{"zorder": 4, "solid_capstyle": "round", **style})

    def picture(self, x: float, y: float, width: float, picture: Image.Image, radius: float, layer: int = 1) -> None:
        height = width * picture.height / picture.width
        shown = self.axes.imshow(picture, extent=(x, x + width, y + height, y), aspect="auto", zorder=layer)
        shown.set_clip_path(self.box(x, y, width, height, radius, fill=False))

    def finish(self, height: float, file_format: str) -> bytes:
        self.figure.set_size_inches(self.width, height)
        self.axes.set(xlim=(0, self.width), ylim=(height, 0))
        return saved(self.figure, file_format, 140)
