"""`format1/` and `format2/` were trained, and their verdicts recorded, by the releases that wrote those formats.

Never regenerate them.
"""

import json
from functools import cache
from pathlib import Path

import pytest
from samples import example

from ipcqa_core import Explainer
from ipcqa_core.errors import ModelError
from ipcqa_core.models.folder import save_model

HERE = Path(__file__).parent
MODELS = ["format1/pets", "format2/pets", "format2/garden"]
NEW_QUERIER = {"ip-omp-conceptqa", "evidence"}


def recorded(model):
    cases = map(json.loads, ((HERE / model).parent / "verdicts.jsonl").read_text().splitlines())
    return [case for case in cases if case.get("model", "pets") == Path(model).name]


@pytest.mark.parametrize("model", MODELS)
def test_a_stored_model_keeps_its_methods_answers_and_verdicts(model):
    explainer, stored = Explainer.load(HERE / model), json.loads((HERE / model / "model.json").read_bytes())
    card, look = explainer.model.card, cache(explainer.look)
    assert (card.class_ids, card.questions, card.table) == (stored["class_ids"], stored["questions"], stored["table"])
    assert explainer.methods == list(dict.fromkeys(case["method"] for case in recorded(model)))
    changed = NEW_QUERIER | ({"hybrid"} if model == "format1/pets" else {"ip"} if card.unpictured else set())
    for case in recorded(model):
        explanation = explainer.explain(look(example(case["picture"])), 4, case["method"], case["classifier"])
        if case["picture"] != "common_kingfisher":  # which has no pictures there, and was named by CLIP
            assert (explanation.class_id, explanation.familiar) == (case["class_id"], case["familiar"])
        answers = case.get("answers") or {q: answer for q, answer in case["steps"] if isinstance(answer, bool)}
        kept = {q: answer for q, answer in answers.items() if not (answer and card.unpictured)}  # CLIP could add a Yes
        assert kept.items() <= explanation.all_answers.items()
        assert bool(card.methods[case["method"]].accuracy) == (case["method"] not in changed)
        if case["method"] not in changed | {"ip"}:
            assert explanation.confidence == pytest.approx(case["confidence"], abs=0.05)


@pytest.mark.parametrize("model", MODELS)
def test_the_answers_decide_in_a_stored_model_too(model):
    explainer = Explainer.load(HERE / model)
    explanation = explainer.explain(example(recorded(model)[0]["picture"]))
    assert explainer.select(explanation.all_answers) == [step.question for step in explanation.steps]
    assert explanation.whole_case.class_id == explanation.class_id and explanation.stage.accuracy is None


@pytest.mark.parametrize("model", MODELS[:2])
def test_its_held_out_pictures_can_still_be_evaluated(ipcqa, model):
    status, output, _ = ipcqa("evaluate", HERE / model, "--json")
    assert status == 0 and json.loads(output)["methods"]["ip-omp-conceptqa"]["accuracy"]["5"] > 0.8


def test_it_is_never_saved_as_what_it_is_not(tmp_path):
    with pytest.raises(ModelError, match="earlier format"):
        save_model(Explainer.load(HERE / MODELS[1]).model, tmp_path / "pets")
