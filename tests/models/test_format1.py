"""`format1/` was trained, and its verdicts recorded, by the first release. Never regenerate it."""

import json
from pathlib import Path

import pytest
from samples import example

from ipcqa_core import Explainer
from ipcqa_core.models.folder import load_model, save_model

FIXTURE = Path(__file__).parent / "format1"
RECORDED = [json.loads(line) for line in (FIXTURE / "verdicts.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("picture", ["cat", "horse", "crab"])
def test_every_method_gives_the_recorded_verdict(picture, saved_again, tmp_path):
    if saved_again:
        save_model(load_model(FIXTURE / "pets"), tmp_path / "pets")
    explainer = Explainer.load((tmp_path if saved_again else FIXTURE) / "pets")
    sight, cases = explainer.look(example(picture)), [case for case in RECORDED if case["picture"] == picture]
    assert explainer.methods == list(dict.fromkeys(case["method"] for case in cases)) and len(explainer.methods) == 9
    for case in cases:
        explanation = explainer.explain(sight, 4, case["method"], case["classifier"])
        assert (explanation.class_id, explanation.familiar) == (case["class_id"], case["familiar"])
        assert explanation.confidence == pytest.approx(case["confidence"], abs=0.05)
