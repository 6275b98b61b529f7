"""The paper's claims, checked against `evaluate`'s results."""

from typing import Any

import numpy as np

from ipcqa_core.methods.registry import METHODS, PAPER_METHOD
from ipcqa_core.render.results import BENCHMARK_TITLES as TITLES
from ipcqa_core.render.results import PAPER_RIVALS as RIVALS

BEST_UP_TO = {"cifar10": 6, "cifar100": 9, "cub": 11}
POINTS_BEHIND = {"cifar100": 4, "cub": 6}


def check_claims(results: dict[str, dict[str, Any]]) -> list[list[str]]:
    """Rows of claim, measurement and outcome."""

    def points(model: str, method: str) -> np.ndarray:
        return 100 * np.array(list(results[model]["methods"][method]["accuracy"].values()))

    rows: list[tuple[str, str, bool]] = []
    for model, length in BEST_UP_TO.items():
        rivals = np.stack([points(model, rival)[:length] for rival in RIVALS])
        lead = points(model, PAPER_METHOD)[:length] - rivals.max(axis=0)
        worst = int(lead.argmin())
        measured = (
            f"best at {(lead >= 0).sum()} of {length} lengths; at worst {lead[worst]:+.1f} points against "
            f"“{METHODS[RIVALS[rivals[:, worst].argmax()]].title}”, at length {worst + 1}"
        )
        rows.append((f"Best of five methods up to {length} questions on {TITLES[model]}", measured, lead.min() >= 0))
    for model, allowed in POINTS_BEHIND.items():
        gap = (points(model, PAPER_METHOD) - points(model, "vip-conceptqa"))[BEST_UP_TO[model] :]
        measured = f"at worst {gap.min():+.1f} points, at length {BEST_UP_TO[model] + gap.argmin() + 1}"
        rows.append((f"Within {allowed} points of V-IP beyond that on {TITLES[model]}", measured, gap.min() > -allowed))
    for querier, with_qa, without in (("IP-OMP", PAPER_METHOD, "ip-omp-clip"), ("V-IP", "vip-conceptqa", "vip-clip")):
        gains = {model: (points(model, with_qa) - points(model, without)).mean() for model in TITLES}
        measured = ", ".join(f"{TITLES[model]} {gain:+.1f}" for model, gain in gains.items())
        rows.append(
            (
                f"ConceptQA improves {querier}",
                f"points over “{METHODS[without].title}”, mean of all lengths: {measured}",
                min(gains.values()) > 0,
            )
        )
    within = {model: results[model]["methods"][PAPER_METHOD]["coefficients_within_band"] for model in TITLES}
    measured = ", ".join(f"{TITLES[model]} {value:.0%}" for model, value in within.items())
    rows.append(("Coefficients mostly lie within ±0.3", f"at five questions: {measured}", min(within.values()) > 0.5))
    return [[claim, measured, "yes" if held else "no"] for claim, measured, held in rows]
