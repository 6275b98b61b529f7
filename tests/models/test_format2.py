"""`format2/` was trained, and its verdicts recorded, by the release that wrote format 2. Never regenerate it."""

import json
from pathlib import Path

import pytest
from samples import example

from ipcqa_core import Explainer

FIXTURE = Path(__file__).parent / "format2"
RECORDED = [json.loads(line) for line in (FIXTURE / "verdicts.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("model", ["pets", "garden"])
def test_every_method_gives_the_recorded_verdict(model):
    explainer = Explainer.load(FIXTURE / model)
    for case in (case for case in RECORDED if case["model"] == model):
        explanation = explainer.explain(example(case["picture"]), 4, case["method"], case["classifier"])
        assert (explanation.class_id, explanation.familiar) == (case["class_id"], case["familiar"])
