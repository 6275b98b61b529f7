"""The paper's Figure 3: accuracy against explanation length."""

from collections.abc import Collection
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ipcqa_core.methods.registry import METHODS
from ipcqa_core.render.results import BASELINES, BENCHMARK_TITLES, STROKES
from ipcqa_core.render.sheet import saved


def accuracy_figure(results: dict[str, dict[str, Any]], file_format: str, methods: Collection[str] = ()) -> bytes:
    """At fixed lengths. Without `methods`: all of them, and below, stopping when sure, as the paper plots it."""
    figure = Figure(figsize=(14, 5 if methods else 9), layout="constrained")
    columns = figure.subplots(1 if methods else 2, len(BENCHMARK_TITLES), squeeze=False).T
    for (fixed, *below), (model, title) in zip(columns, BENCHMARK_TITLES.items(), strict=True):
        for place, (name, (colour, marker, dashes)) in enumerate(STROKES.items()):
            if name not in (methods or STROKES) or (method := results[model]["methods"].get(name)) is None:
                continue
            style: dict[str, Any] = {"color": colour, "marker": marker, "dashes": dashes, "lw": 1.5, "ms": 5}
            accuracy = [100 * share for share in method["accuracy"].values()]
            lengths, (low, high) = range(1, len(accuracy) + 1), zip(*method["interval"].values(), strict=True)
            fixed.plot(lengths, accuracy, label=METHODS[name].title, markevery=(place % 3, 3), **style)
            fixed.fill_between(lengths, [100 * a for a in low], [100 * a for a in high], color=colour, alpha=0.12, lw=0)
            points = method.get("stop_when_sure", [])
            for stopped in below:
                stopped.plot([p["mean_length"] for p in points], [100 * p["accuracy"] for p in points], **style)
        _frame(fixed, results[model], title, "Questions")
        for stopped in below:
            _frame(stopped, results[model], f"{title}, stopping when sure", "Mean number of questions")
    entries = columns[0][0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=4, frameon=False, handlelength=3.5)
    return saved(figure, file_format, 110)


def _frame(axes: Axes, result: dict[str, Any], title: str, x_label: str) -> None:
    for (key, label), dashes in zip(BASELINES.items(), ((8, 3), (1, 2)), strict=True):
        axes.axhline(100 * result[key], color="#444444", dashes=dashes, lw=1, label=label, zorder=0)
    axes.set(title=title, xlabel=x_label, ylabel="Test accuracy (%)", xlim=(0.5, 20.5), xticks=[1, 3, 5, 10, 15, 20])
    axes.grid(alpha=0.2)
    axes.spines[["top", "right"]].set_visible(False)
