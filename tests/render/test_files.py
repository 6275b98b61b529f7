import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from ipcqa_core.methods.record import UNFAMILIAR, Familiarity
from ipcqa_core.render import wording
from ipcqa_core.render.files import render, render_comparison
from ipcqa_core.vision.framing import Preview


def words_in(svg):
    """matplotlib draws letters as outlines, and notes each line of text beside them."""
    return " ".join(re.findall(r"<!-- (.*?) -->", svg.decode())).replace("&gt;", ">").replace("&lt;", "<")


def test_a_figure_says_what_the_page_says(cub, wren):
    explanation = cub.explain(wren)
    words = words_in(render(explanation, "svg"))
    expected = [explanation.headline, wording.settings(explanation), *wording.legend(explanation), "test pictures"]
    expected += [cell for step in explanation.steps for cell in wording.row_of(step)["text"].values()]
    assert [text for text in expected if text not in words] == []
    assert render(explanation, "png").startswith(b"\x89PNG") and render(explanation, "pdf").startswith(b"%PDF")


@pytest.mark.parametrize(("level", "remark"), [(0.001, "It stopped once"), (1, "It never got")])
def test_stopping_when_sure_quotes_no_accuracy(cub, wren, level, remark):
    explanation = cub.explain(wren, 2, confidence=level)
    words = words_in(render(explanation, "svg"))
    assert remark in words and "test pictures" not in words
    assert json.loads(render(explanation, "json"))["stop_at"] == level
    assert "test pictures" in wording.closing_remark(explanation.at(1))


def test_a_comparison_names_each_method_and_keeps_the_warning(cub, wren):
    explanations = [replace(cub.explain(wren, 2, name), familiarity=Familiarity.UNKNOWN_BIRD) for name in cub.methods]
    words = words_in(render_comparison(explanations[3:6], "svg"))
    assert all(explanation.caption.method_title in words for explanation in explanations[3:6])
    assert words.count(UNFAMILIAR[Familiarity.UNKNOWN_BIRD]) == 3


def test_explaining_makes_no_copy_for_showing(cub, wren, monkeypatch):
    monkeypatch.delattr(Preview, "part")
    assert cub.explain(wren.picture).to_dict()["steps"]


def test_a_name_with_a_non_character_gives_a_well_formed_svg(cub, wren):
    explanation = cub.explain(wren, 1)
    stage = replace(explanation.stage, lead=replace(explanation.stage.lead, text="Wren\ufffe\uffff"))
    assert ElementTree.fromstring(render(replace(explanation, stages=(stage,)), "svg")).tag.endswith("svg")
