"""The recorded results, as the Results tab and the accuracy figure show them."""

import json
from typing import Any, NamedTuple

from ipcqa_assets import RESULTS
from ipcqa_core.methods.registry import DEFAULT_METHOD, METHODS, PAPER_METHOD

BENCHMARK_TITLES = {"cub": "CUB-200", "cifar100": "CIFAR-100", "cifar10": "CIFAR-10"}
PAPER_RIVALS = ("ip-omp-sparsecode", "ip-omp-clip", "vip-conceptqa", "vip-clip")
LEADING = (DEFAULT_METHOD, PAPER_METHOD, *PAPER_RIVALS)
CLAIMS_TITLE = "The paper's claims"
BASELINES = {"linear_probe": "Linear probe on CLIP", "zero_shot": "Zero-shot CLIP"}


class Stroke(NamedTuple):
    """Dashes and markers carry what colour does. Each colour shows on white and on black."""

    colour: str
    marker: str
    dashes: tuple[float, ...] = ()


STROKES = {
    DEFAULT_METHOD: Stroke("#6557f5", "o"),
    PAPER_METHOD: Stroke("#e0590f", "D"),
    "ip-omp-sparsecode": Stroke("#c99700", "v", (4, 2)),
    "ip-omp-clip": Stroke("#d1508f", "^", (1, 2)),
    "vip-conceptqa": Stroke("#0f9d76", "X", (6, 2, 1, 2)),
    "vip-clip": Stroke("#2f9bdb", "<", (2, 2)),
    "evidence": Stroke("#a24fd6", "s", (8, 2)),
    "ip": Stroke("#6b9e1f", "P", (4, 2, 1, 2, 1, 2)),
    "hybrid": Stroke("#a9744f", "*", (6, 4)),
    "vip-supervised": Stroke("#e5484d", ">", (1, 3)),
    "cbm": Stroke("#808896", "h", (3, 3)),
}


def recorded(name: str) -> Any:
    return json.loads((RESULTS / f"{name}.json").read_bytes())


def results_view() -> dict[str, Any]:
    results, tables = recorded("results"), recorded("tables")
    return {
        "methods": [
            {"name": name, "title": METHODS[name].title, "leading": name in LEADING, **stroke._asdict()}
            for name, stroke in STROKES.items()
        ],
        "benchmarks": [
            {
                "title": title,
                "pictures": results[model]["pictures"],
                "baselines": [(label, results[model][key]) for key, label in BASELINES.items()],
                "curves": {name: list(row["accuracy"].values()) for name, row in results[model]["methods"].items()},
            }
            for model, title in BENCHMARK_TITLES.items()
        ],
        "claims": next(table for table in tables if table["title"] == CLAIMS_TITLE),
        "truth": {
            "title": "Are the answers true of the picture?",
            "note": "For the default method. Judgements of whether an answer is true are model-labelled, "
            "except where people are named.",
            "header": ["Measure", "Share", "Of"],
            "rows": [[title, f"{row['share']:.1%}", f"{row['of']:,}"] for title, row in recorded("audit").items()],
        },
        "tables": [table for table in tables if table["title"] != CLAIMS_TITLE],
    }
