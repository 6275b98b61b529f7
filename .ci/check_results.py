"""Runs the shipped models against the recorded figures and the project's floors. `--record` rewrites the former.

The paper's methods run on the embeddings of the whole test splits. Ours run on the sample pictures, altered ones too.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ipcqa_assets import RESULTS
from ipcqa_core.methods.registry import DEFAULT_METHOD, ROW_METHODS
from ipcqa_train.evaluate.audit import Audit
from ipcqa_train.evaluate.report import evaluate_model

RECORDED = Path(__file__).with_name("recorded.json")
# Processors round differently, which flips a few near ties.
TOLERANCES = {"embeddings": 0.003, "accuracy": 0.025, "altered": 0.1}
ALTERED_PHOTOS = 25
FLOORS = {
    "cub": {DEFAULT_METHOD: {3: 0.72, 5: 0.81, 10: 0.84}, "evidence": {5: 0.83}},
    "cifar100": {DEFAULT_METHOD: {5: 0.84}},
    "cifar10": {DEFAULT_METHOD: {5: 0.965}},
}
Checks = Iterator[tuple[str, bool]]


def floor_checks(name: str, result: dict[str, Any]) -> Checks:
    methods = result["methods"]
    for method, floors in FLOORS[name].items():
        for length, floor in floors.items():
            yield f"{name} {method} reaches {floor} at {length}", methods[method]["accuracy"][str(length)] >= floor
    default = methods[DEFAULT_METHOD]
    errors = list(default["classifiers"]["table"]["calibration_error"].values())
    yield f"{name} is calibrated from three questions on", max(errors[2:]) <= 0.05
    yield f"{name}: wrong verdicts are steered home", default["steered_home"] >= 0.5
    yield f"{name}: most answers are Yes", default["yes_share"] >= 0.6
    yield f"{name} falls when reversed", default["verdicts_surviving_reversal"] <= 0.1
    yield f"{name}: genuine pictures are familiar", result["flagged_unfamiliar"] <= 0.05


def embedding_figures(name: str, shared: Path) -> dict[str, float]:
    """The files hold central squares, so on CUB these differ from the results, for which the subject was found."""
    methods = evaluate_model(name, shared / "embeddings")["methods"]
    return {f"{name} {method} at {n}": own["accuracy"][str(n)] for method, own in methods.items() for n in (3, 10, 20)}


def measured_figures(shared: Path) -> dict[str, dict[str, float]]:
    accuracy, work = {}, tempfile.TemporaryDirectory()
    for name in FLOORS:
        shutil.unpack_archive(shared / "samples" / f"{name}.tar", samples := Path(work.name))
    for name, pictures in {"birds": "cub", **{name: name for name in FLOORS}}.items():
        result = evaluate_model(name, shared / "embeddings", samples / pictures, None, ",".join(ROW_METHODS))
        for method, measured in result["methods"].items():
            accuracy |= {f"{name} {method} at {n}": measured["accuracy"][str(n)] for n in (5, 20)}
    altered = Audit(samples, shared / "cub", None, ALTERED_PHOTOS).run(["altered"])
    return {
        "accuracy": accuracy,
        "altered": {title: figure["share"] for title, figure in altered.items()},
        "embeddings": {title: share for name in FLOORS for title, share in embedding_figures(name, shared).items()},
    }


def checks(shared: Path) -> Checks:
    for name, result in json.loads((RESULTS / "results.json").read_bytes()).items():
        yield from floor_checks(name, result)
    figures, recorded = measured_figures(shared), json.loads(RECORDED.read_bytes())
    for kind, tolerance in TOLERANCES.items():
        for title, then in recorded[kind].items():
            yield f"{title} is {figures[kind][title]}, and was {then}", abs(figures[kind][title] - then) <= tolerance


def main(shared: Path, *options: str) -> None:
    if "--record" in options:
        RECORDED.write_text(json.dumps(measured_figures(shared), indent=1, ensure_ascii=False) + "\n", "utf-8")
    elif failed := [title for title, held in checks(shared) if not held]:
        sys.exit("\n".join(["These checks failed:", *failed]))
    else:
        print("The recorded figures and every floor hold.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
