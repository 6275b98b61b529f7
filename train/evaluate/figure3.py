"""The paper's Figure 3: accuracy against explanation length. Markers and dashes carry what colour does."""

import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ipcqa_train.evaluate.claims import TITLES

STYLES = {  # colour, marker, dashes
    "ip-omp-conceptqa": ("#000000", "o", "-"),
    "evidence": ("#0072b2", "s", "-"),
    "hybrid": ("#999933", "*", "-."),
    "ip-omp-conceptqa-paper": ("#d55e00", "D", "-"),
    "ip-omp-sparsecode": ("#e69f00", "v", "--"),
    "ip-omp-clip": ("#882255", "^", "--"),
    "ip": ("#009e73", "P", "-."),
    "vip-conceptqa": ("#332288", "X", "-."),
    "vip-clip": ("#56b4e9", "<", ":"),
    "vip-supervised": ("#cc79a7", ">", ":"),
    "cbm": ("#777777", "h", "--"),
}


def figure3(results: dict[str, dict[str, Any]]) -> bytes:
    """Above, fixed lengths. Below, stopping when sure, against the mean length, as the paper plots it."""
    figure = Figure(figsize=(14, 9), layout="constrained")
    for (fixed, stopped), (model, title) in zip(figure.subplots(2, 3).T, TITLES.items(), strict=True):
        for place, (name, (colour, marker, dashes)) in enumerate(STYLES.items()):
            if (method := results[model]["methods"].get(name)) is None:
                continue
            style: dict[str, Any] = {
                "color": colour,
                "marker": marker,
                "ls": dashes,
                "lw": 1.3,
                "mfc": "white" if place > 2 else colour,
            }
            lengths, (low, high) = range(1, len(method["accuracy"]) + 1), zip(*method["interval"].values(), strict=True)
            fixed.plot(
                lengths, [100 * a for a in method["accuracy"].values()], label=name, markevery=(place % 3, 3), **style
            )
            fixed.fill_between(lengths, [100 * a for a in low], [100 * a for a in high], color=colour, alpha=0.12, lw=0)
            points = method.get("stop_when_sure", [])
            stopped.plot([p["mean_length"] for p in points], [100 * p["accuracy"] for p in points], **style)
        _frame(fixed, results[model], title, "Questions")
        _frame(stopped, results[model], f"{title}, stopping when sure", "Mean number of questions")
    figure.legend(
        *fixed.get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False, handlelength=3.5
    )
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110)
    return content.getvalue()


def _frame(axes: Axes, result: dict[str, Any], title: str, x_label: str) -> None:
    for key, label, dashes in (("linear_probe", "linear probe", (8, 3)), ("zero_shot", "zero-shot CLIP", (1, 2))):
        axes.axhline(100 * result[key], color="#444444", dashes=dashes, lw=1, label=label, zorder=0)
    axes.set(title=title, xlabel=x_label, ylabel="Test accuracy (%)", xlim=(0.5, 20.5), xticks=[1, 3, 5, 10, 15, 20])
    axes.grid(alpha=0.2)
    axes.spines[["top", "right"]].set_visible(False)
