"""Compare and Results, and that every tab is accessible."""

import json
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from browsing import PHONE, alert, download, press, rows, settle, shown, slider, traits, upload
from playwright.sync_api import expect
from samples import TRUCK

from ipcqa_core.render.results import LEADING, recorded


def test_compare_opens_on_figure_4_with_a_model_that_has_the_papers_methods(page, visit, cub, wren, birds):
    page.get_by_role("tab", name="Compare").click()
    paper, codes = (cub.explain(wren, 4, name) for name in ("ip-omp-conceptqa-paper", "ip-omp-sparsecode"))
    expect(page.get_by_text("so here is Cat, with the CIFAR-10 model")).to_be_visible()
    press(page, "Example: Rock Wren")
    expect(page.get_by_text("so this uses CUB-200")).to_be_visible()
    slider(page).press("ArrowLeft")
    expect(traits(page)).to_have_text(shown(paper) + shown(codes))
    page.get_by_text("Choose the methods").click()
    page.get_by_role("combobox", name="Classifier").select_option("logistic")
    expect(page.get_by_role("region", name="The paper's recipe")).to_contain_text("Classifier: Logistic regression")
    page.get_by_role("checkbox", name="CLIP scores only").check()
    expect(rows(page)).to_have_count(12)
    saved = json.loads(download(page, "Download JSON"))
    assert [(entry["model"], entry["classifier"], len(entry["steps"])) for entry in saved] == [
        ("cub", "logistic", 4)
    ] * 3
    other = visit(page.get_by_role("textbox", name="Link to this comparison").input_value(), **PHONE)
    expect(rows(other)).to_have_text(rows(page).all_text_contents())
    page.get_by_role("button", name="Looking against blind").click()
    expect(traits(page)).to_have_text(shown(birds.explain(wren, 4)) + shown(birds.explain(wren, 4, "ip")))


def test_compare_on_a_phone_shows_both_verdicts_recovers_and_warns(visit, server):
    page = visit(f"{server}?tab=compare&model=cub&example=rock_wren", **PHONE)
    expect(page.locator(".iq-verdicts b")).to_have_count(2)
    settle(page)
    for part in (slider(page), *page.locator(".iq-verdicts b").all()):
        expect(part).to_be_in_viewport(ratio=1)
    page.route(re.compile("/respond"), lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Looking against blind").click()
    expect(page.get_by_text("The server did not answer")).to_have_count(1)
    press(page, "Try again")
    expect(rows(page)).to_have_count(10)
    expect(page.get_by_text("The server did not answer")).to_have_count(0)
    upload(page, TRUCK)
    expect(page.locator(".iq-unfamiliar h2:visible")).to_be_visible()
    expect(rows(page)).to_have_count(0)
    expect(alert(page)).to_be_empty()


def test_results_lead_with_one_chart_whose_curves_switch(visit, server):
    page = visit(f"{server}?tab=results")
    expect(curves := page.locator(".iq-chart [data-method]")).to_have_count(len(LEADING))
    page.get_by_role("checkbox", name="CLIP scores only").uncheck()
    press(page, "CIFAR-100")
    expect(curves).to_have_count(len(LEADING) - 1)
    accuracy = recorded("results")["cifar100"]["methods"][LEADING[0]]["accuracy"]["5"]
    expect(page.locator(".iq-curves b").first).to_have_text(f"{accuracy:.1%}")
    expect(page.locator("table:visible tbody th")).to_have_text(list(recorded("audit")))
    figure = download(page, "These curves SVG").decode()
    assert "Sparse code only" in figure and "CLIP scores only" not in figure


@pytest.mark.parametrize(
    "settings", [{"color_scheme": "light"}, {"color_scheme": "dark", **PHONE}], ids=["laptop", "phone"]
)
def test_every_tab_fits_the_screen_and_has_no_serious_violation(visit, settings):
    page = visit(**settings)
    press(page, "Why not…?")
    tabs = {
        "Explain": ".iq-differences li",
        "Compare": ".iq-column",
        "You answer": ".iq-prompt",
        "Results": ".iq-chart",
    }
    for tab, ready in tabs.items():
        page.get_by_role("tab", name=tab).press("Enter")
        expect(page.locator(f".ipcqa {ready}:visible").first).to_be_visible()
        settle(page)
        assert page.evaluate("document.querySelector('.ipcqa').scrollWidth") <= page.viewport_size["width"]
        violations = Axe().run(page).response["violations"]
        assert [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")] == []
