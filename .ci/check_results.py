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
from ipcqa_core.methods.registry import DEFAULT_METHOD, PAPER_METHOD, ROW_METHODS
from ipcqa_train.evaluate.audit import Audit
from ipcqa_train.evaluate.report import evaluate_model

RECORDED = Path(__file__).with_name("recorded.json")
# Processors round differently, which flips a few near ties.
TOLERANCES = {"embeddings": 0.003, "accuracy": 0.025, "altered": 0.1}
ALTERED_PHOTOS = 25
FLOORS = {
    "cub": {DEFAULT_METHOD: {3: 0.72, 5: 0.8, 10: 0.8}, "evidence": {3: 0.6, 5: 0.83}, "ip": {20: 0.58}},
    "cifar100": {DEFAULT_METHOD: {3: 0.66, 5: 0.77, 10: 0.77}, "evidence": {3: 0.75, 5: 0.77}, "ip": {20: 0.74}},
    "cifar10": {DEFAULT_METHOD: {3: 0.91, 5: 0.955, 10: 0.955}, "evidence": {3: 0.93, 5: 0.935}, "ip": {20: 0.92}},
}
READER_FLOORS = {"cub": 0.65, "cifar100": 0.75, "cifar10": 0.9}
# Floors that the shipped models miss. Each is printed at every run, and must be taken off once it holds.
MISSED = {
    "cifar100: wrong verdicts are steered home",
    "cub: the hybrid keeps up at 20",
    "cub: V-IP keeps up with IP",  # which has the better answerer
    "cifar100: V-IP keeps up with IP",
    "cub evidence table is calibrated at 5",
    "cifar100 ip table is calibrated at 5",
}
Checks = Iterator[tuple[str, bool]]


def floor_checks(name: str, result: dict[str, Any]) -> Checks:
    methods = result["methods"]

    def accuracy(method: str, length: int) -> float:
        return methods[method]["accuracy"][str(length)]

    for method, floors in FLOORS[name].items():
        for length, floor in floors.items():
            yield f"{name} {method} reaches {floor} at {length}", accuracy(method, length) >= floor
    for method, measured in methods.items():
        yield f"{name} {method} falls when reversed", measured.get("verdicts_surviving_reversal", 0) <= 0.1
        for classifier, figures in measured["classifiers"].items():
            errors = figures["calibration_error"]
            # The table has no temperature for each length: that would pass for evidence.
            lengths, most = (("5", "10"), 0.06) if classifier == "table" else (errors, 0.05)
            for at in lengths:
                yield f"{name} {method} {classifier} is calibrated at {at}", errors[at] <= most
    default = methods[DEFAULT_METHOD]
    corrected = [default["accuracy"]["5"], *default["after_corrections"].values()]
    yield f"{name}: corrections help", corrected == sorted(corrected) and corrected[0] < corrected[1]
    yield f"{name}: the verdict is the whole case's", default["agrees_with_whole_case"] >= 0.92
    yield f"{name}: typical answers count for it", default["typical_but_against"] <= 0.02
    yield f"{name}: the reader test", default["reader_test"] >= READER_FLOORS[name]
    yield f"{name}: wrong verdicts are steered home", default["steered_home"] >= 0.5
    yield f"{name}: most answers are Yes", default["yes_share"] >= 0.6
    yield f"{name}: genuine pictures are familiar", result["flagged_unfamiliar"] <= 0.05
    yield f"{name}: V-IP keeps up with IP", accuracy("vip-conceptqa", 20) >= accuracy("ip", 20) - 0.02
    for length in (3, 10, 20):
        parent = max(accuracy(PAPER_METHOD, length), accuracy("vip-conceptqa", length))
        yield f"{name}: the hybrid keeps up at {length}", accuracy("hybrid", length) >= parent - 0.01


def embedding_figures(name: str, shared: Path) -> dict[str, float]:
    """The files hold central squares, so on CUB these differ from the results, for which the subject was found."""
    methods = evaluate_model(name, shared / "embeddings")["methods"]
    return {f"{name} {method} at {n}": share for method, own in methods.items() for n, share in own["accuracy"].items()}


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
        for title, held in floor_checks(name, result):
            yield (f"{title}: still listed as missed", not held) if title in MISSED else (title, held)
    figures, recorded = measured_figures(shared), json.loads(RECORDED.read_bytes())
    for kind, tolerance in TOLERANCES.items():
        yield f"the same {kind} figures as recorded", figures[kind].keys() == recorded[kind].keys()
        for title, then in recorded[kind].items():
            yield f"{title} is {figures[kind][title]}, and was {then}", abs(figures[kind][title] - then) <= tolerance


def main(shared: Path, *options: str) -> None:
    if "--record" in options:
        RECORDED.write_text(json.dumps(measured_figures(shared), indent=1, ensure_ascii=False) + "\n", "utf-8")
    elif failed := [title for title, held in checks(shared) if not held]:
        sys.exit("\n".join(["These checks failed:", *failed]))
    else:
        print("\n".join(["The recorded figures hold, and every floor but these:", *sorted(MISSED)]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
