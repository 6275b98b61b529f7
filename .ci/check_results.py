"""Evaluates the shipped models afresh, and checks the recorded results and the project's floors."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ipcqa_assets import RESULTS
from ipcqa_train.evaluate.report import evaluate_model

TOLERANCE = 0.003  # processors round differently, which flips a few near ties
DEFAULT = "ip-omp-conceptqa"
FLOORS = {
    "cub": {DEFAULT: {3: 52, 5: 59, 10: 65}, "evidence": {3: 60, 5: 67}, "ip": {20: 58}},
    "cifar100": {DEFAULT: {3: 66, 5: 71, 10: 74}, "evidence": {3: 75, 5: 77}, "ip": {20: 74}},
    "cifar10": {DEFAULT: {3: 91, 5: 93, 10: 94}, "evidence": {3: 93, 5: 93.5}, "ip": {20: 92}},
}
READER_FLOORS = {"cub": 0.65, "cifar100": 0.75, "cifar10": 0.9}


def checks(name: str, result: dict[str, Any], recorded: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    methods = result["methods"]

    def points(method: str, length: int) -> float:
        return 100 * methods[method]["accuracy"][str(length)]

    yield "the same methods as recorded", methods.keys() == recorded["methods"].keys()
    for method, measured in methods.items():
        then = recorded["methods"][method]["accuracy"]
        yield f"{method} as recorded", all(abs(a - then[n]) <= TOLERANCE for n, a in measured["accuracy"].items())
        yield f"{method} falls when reversed", measured.get("verdicts_surviving_reversal", 0) <= 0.1
        for classifier, figures in measured["classifiers"].items():
            yield f"{method} {classifier} is calibrated", max(figures["calibration_error"].values()) <= 0.05
    for method, floors in FLOORS[name].items():
        for length, floor in floors.items():
            yield f"{method} reaches {floor}% at {length}", points(method, length) >= floor
    default = methods[DEFAULT]
    yield "the reader test", default["reader_test"] >= READER_FLOORS[name]
    yield "most answers are Yes", default["yes_share"] >= 0.6
    corrected = [default["accuracy"]["5"], *default["after_corrections"].values()]
    yield "corrections help", corrected == sorted(corrected) and corrected[0] < corrected[1]
    yield "genuine pictures are familiar", result["flagged_unfamiliar"] <= 0.05
    yield "V-IP keeps up with IP", points("vip-conceptqa", 20) >= points("ip", 20) - 2
    for length in (3, 10, 20):
        parent = max(points(DEFAULT, length), points("vip-conceptqa", length))
        yield f"the hybrid keeps up at {length}", points("hybrid", length) >= parent - 1


def main(embeddings: Path) -> None:
    recorded = json.loads((RESULTS / "results.json").read_bytes())
    failed = [
        f"{name}: {title}"
        for name in FLOORS
        for title, held in checks(name, evaluate_model(name, embeddings), recorded[name])
        if not held
    ]
    if failed:
        sys.exit("\n".join(["These checks failed:", *failed]))
    print("The recorded results and every floor hold.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
