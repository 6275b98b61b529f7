import json
import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect
from samples import CRAB, OWL, PINCERS, TRUCK, WREN, example

from ipcqa_core import Explainer
from ipcqa_core.vision.pictures import load_picture

expect.set_options(timeout=30_000)


@pytest.fixture
def visit(chromium, request):
    """Opens a page as a new visitor. No page may raise an error, run injected code or call an outside host."""
    contexts, problems = [], []

    def open_page(address=None, **settings):
        contexts.append(context := chromium.new_context(**{"viewport": {"width": 1280, "height": 800}} | settings))
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        local = ("http://127.0.0.1", "data:", "blob:", "file:")
        page.on("request", lambda sent: sent.url.startswith(local) or problems.append(sent.url))
        page.goto(address or request.getfixturevalue("server"))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def page(visit):
    page = visit()
    expect(rows(page)).to_have_count(5)
    return page


def rows(page):
    return page.locator(".iq-step:visible")


def traits(page):
    return page.locator(".iq-step:visible .iq-trait")


def verdict(page):
    return page.locator(".iq-label:visible")


def shown(explanation):
    return [f"{step.question[0].upper()}{step.question[1:]}?" for step in explanation.steps]


def settle(page):
    expect(page.locator(".ipcqa [aria-busy]")).to_have_count(0)


def upload(page, path):
    page.get_by_label("Upload a picture").set_input_files(path)


def test_opens_explained_and_shows_other_examples(page, cub, explainers):
    first = cub.explain(WREN)
    expect(verdict(page)).to_have_text(first.label)
    expect(traits(page)).to_have_text(shown(first))
    page.get_by_role("radio", name="CIFAR-100").check()
    page.get_by_role("button", name="Example: Kangaroo").click()
    expect(traits(page)).to_have_text(shown(explainers["cifar100"].explain(example("kangaroo"))))
    page.get_by_role("button", name="one of 100").click()
    page.get_by_role("searchbox").fill("TREE")
    expect(page.locator(".iq-classes li")).to_have_count(6)  # five trees, and the streetcar


def test_the_slider_and_play_need_no_request(page, cub):
    page.wait_for_timeout(1000)
    sent, explanation = [], cub.explain(WREN)
    page.on("request", lambda request: request.url.startswith("http") and sent.append(request.url))
    slider = page.get_by_role("slider", name="Explanation length")
    box = slider.bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2)
    expect(traits(page)).to_have_text(shown(explanation.at(20)))  # still held down
    page.mouse.up()
    for key in ("Home", "ArrowRight", "ArrowRight"):
        slider.press(key)
    codes = [f"{step.coefficient:+.2f}".replace("-", "−") for step in explanation.at(3).steps]
    expect(page.locator(".iq-step:visible .iq-code .iq-number")).to_have_text(codes)
    page.get_by_role("button", name="Play").click()
    expect(rows(page)).to_have_count(1)
    expect(rows(page)).to_have_count(3)
    page.get_by_role("switch", name="Stop when sure").check()
    expect(rows(page)).to_have_count(explanation.at(20).when_sure(0.8).length)
    assert sent == []


def test_a_bad_file_names_its_cause_and_an_upload_then_works(page, cub, tmp_path):
    for content, cause in ((b"", "empty"), (b"hello", "not a picture"), (WREN.read_bytes()[:2000], "cut off")):
        (tmp_path / "bad.png").write_bytes(content)
        upload(page, tmp_path / "bad.png")
        expect(page.locator(".iq-alert")).to_contain_text(cause)
        expect(rows(page)).to_have_count(5)
    load_picture(OWL).save(tmp_path / "<b>bird.tiff")
    upload(page, tmp_path / "<b>bird.tiff")
    expect(traits(page)).to_have_text(shown(cub.explain(OWL)))
    expect(page.locator(".iq-alert")).to_be_empty()


def test_an_off_centre_bird_is_found_by_moving_the_square(page, tmp_path):
    bird = load_picture(WREN)
    wide = Image.new("RGB", (4 * max(bird.size), max(bird.size)), "white")
    wide.paste(bird, (0, 0))
    wide.save(tmp_path / "wide.png")
    upload(page, tmp_path / "wide.png")
    expect(verdict(page)).to_contain_text("doesn't look like anything")
    page.locator(".iq-picture .iq-frame").click(position={"x": 12, "y": 30})
    expect(verdict(page)).to_have_text("Mallard")


def test_an_unfamiliar_picture_points_to_a_model_that_fits(page):
    upload(page, TRUCK)
    expect(verdict(page)).to_have_text("This doesn't look like anything this model knows")
    expect(rows(page)).to_have_count(0)
    page.get_by_role("button", name="Show the closest guess").click()
    expect(rows(page)).to_have_count(5)
    page.get_by_role("button", name="Try the CIFAR-10 model").click()
    expect(verdict(page)).to_have_text(["Truck"])


def test_two_visitors_correct_and_undo_apart(page, visit, cub):
    other, before = visit(), cub.explain(WREN)
    first, second = before.steps[:2]
    rows(page).nth(1).locator("button.iq-pill").press("Enter")
    rows(other).nth(0).get_by_role("button", name="Can't tell").click()
    expect(page.locator("[data-corrected] .iq-trait")).to_have_text([shown(before)[1]])
    expect(traits(page)).to_have_text(shown(cub.explain(WREN, answers={second.question: not second.answer})))
    expect(rows(page).nth(1).locator("button.iq-pill")).to_be_focused()
    page.get_by_role("button", name="Undo your answer").click()
    expect(page.locator("[data-corrected]")).to_have_count(0)
    expect(traits(page)).to_have_text(shown(before))
    expect(other.locator("[data-corrected] .iq-pill")).to_contain_text("Can't tell")
    expect(traits(other)).to_have_text(shown(cub.explain(WREN, answers={first.question: None})))


def test_a_free_question_stays_text_and_why_not_answers(page):
    page.get_by_text("Ask your own question").click()
    page.get_by_label("Does the picture show").fill(question := "<img src=x onerror=alert(1)> a long neck")
    page.keyboard.press("Enter")
    expect(page.locator(".iq-reply .iq-trait")).to_have_text(f"{question}?")
    page.get_by_text("Why not another class?").click()
    page.get_by_role("combobox", name="Why not").select_option(label="Blue Jay")
    expect(page.get_by_text("These answers speak against Blue Jay")).to_be_visible()


def test_a_whole_game_with_an_undo_and_a_wrong_answer(page, cub):
    card = cub.model.card
    marks = dict(zip(card.questions, card.table[card.labels.index("Blue Jay")], strict=True))
    page.get_by_role("tab", name="You answer").click()
    prompt, turn, answered = page.locator(".iq-prompt"), page.locator(".iq-turn"), page.locator(".iq-answered li")
    turn.get_by_role("button", name="Don't know").click()
    expect(answered).to_have_count(1)
    page.get_by_role("button", name="Undo", exact=True).click()
    for count in range(40):
        expect(answered).to_have_count(count)
        if (asked := prompt.inner_text()).startswith("Is it"):
            break
        word = {"y": "Yes", "s": "Don't know", "-": "No"}[marks[asked[:-1].lower()]]
        turn.get_by_role("button", name=("No" if word == "Yes" else "Yes") if count == 1 else word, exact=True).click()
    expect(prompt).to_have_text("Is it: Blue Jay?")
    page.get_by_role("button", name="No, keep asking").click()
    expect(page.locator(".iq-candidates")).not_to_contain_text("Blue Jay")
    page.get_by_role("button", name="Undo", exact=True).click()
    expect(prompt).to_have_text("Is it: Blue Jay?")
    page.get_by_role("button", name="That's it").click()
    expect(page.get_by_role("button", name="Play again")).to_be_visible()


def test_compare_puts_methods_under_one_slider(page):
    page.get_by_role("tab", name="Compare").click()
    page.get_by_role("checkbox", name="CLIP scores only").check()
    page.get_by_role("slider").press("ArrowLeft")
    expect(rows(page)).to_have_count(12)
    scores = page.get_by_role("region", name="CLIP scores only")
    expect(scores.locator(".iq-bar.iq-score")).to_have_count(4)
    expect(scores.locator(".iq-pill")).to_have_count(0)


def test_a_link_restores_the_example_and_a_download_matches_it(visit, server, explainers):
    link = f"{server}?example=cow&model=cifar100&method=evidence&length=7"
    page = visit(f"{link}&__sign=secret#token=secret")
    expected = explainers["cifar100"].explain(example("cow"), 7, "evidence")
    expect(traits(page)).to_have_text(shown(expected))
    page.get_by_text("Share", exact=True).click()
    expect(page.get_by_role("textbox", name="Link to this example")).to_have_value(link)
    expect(page).to_have_url(link)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download JSON").click()
    assert json.loads(download.value.path().read_text()) == expected.to_dict() | {"image": "cow.webp"}


def test_a_link_keeps_corrections_the_square_and_the_classifier(page, visit):
    page.get_by_text("Advanced", exact=True).click()
    page.get_by_role("combobox", name="Zoom").select_option("0.7")
    page.get_by_role("combobox", name="Classifier").select_option("logistic")
    settle(page)
    rows(page).nth(1).get_by_role("button", name="Can't tell").press("Enter")
    expect(page.locator("[data-corrected] button.iq-pill")).to_be_focused()
    page.get_by_role("switch", name="Stop when sure").check()
    page.get_by_role("combobox", name="Confidence").select_option("0.99")
    page.get_by_text("Share", exact=True).click()
    other = visit(page.get_by_role("textbox", name="Link to this example").input_value())
    expect(rows(other)).to_have_text(rows(page).all_text_contents())
    expect(other.get_by_role("combobox", name="Confidence")).to_have_value("0.99")
    page.get_by_role("combobox", name="Method").select_option("evidence")
    expect(page.locator("[data-corrected] .iq-weight")).to_have_count(1)


@pytest.mark.parametrize("impatience", ["model", "correction"])
def test_a_click_during_an_upload_neither_drops_nor_corrects_it(page, explainers, impatience):
    held = []
    page.route(re.compile("/upload($|[?])"), lambda route: held.append(route))
    with page.expect_request(re.compile("/upload($|[?])")):
        upload(page, picture := TRUCK if impatience == "model" else OWL)
    if impatience == "model":
        page.get_by_role("radio", name="CIFAR-10", exact=True).check()
    else:
        rows(page).first.locator("button.iq-pill").click()
    held[0].continue_()
    expect(traits(page)).to_have_text(shown(explainers["cifar10" if impatience == "model" else "cub"].explain(picture)))


@pytest.mark.parametrize("route", ["upload", "respond"])
def test_a_hung_request_gives_way_to_a_newer_one_or_times_out(page, route):
    def hang():
        page.route(hung := re.compile(f"/gradio_api/{route}"), lambda _: None, times=1)
        with page.expect_request(hung):
            upload(page, TRUCK)

    page.clock.install()
    hang()
    page.get_by_role("button", name=re.compile("Example: .*Pelican")).last.click()
    expect(verdict(page)).to_contain_text("Pelican")
    expect(page.locator(".iq-alert")).to_be_empty()
    hang()
    page.clock.fast_forward("05:00")
    expect(page.locator(".iq-alert")).to_contain_text("did not answer in time")
    settle(page)


def test_an_expired_upload_says_so_and_blocks_neither_a_model_nor_the_game(page):
    with page.expect_response(re.compile("/upload$")) as stored:
        upload(page, OWL)
    expect(verdict(page)).to_contain_text("Pelican")
    Path(stored.value.json()[0]).unlink()
    rows(page).first.locator("button.iq-pill").click()
    expect(page.locator(".iq-alert span")).to_have_text("Your upload has expired. Please upload the picture again.")
    page.get_by_role("tab", name="You answer").click()
    page.get_by_role("radio", name="CIFAR-10", exact=True).check()
    expect(page.locator(".iq-game")).to_contain_text("one of 10 ")
    expect(page.locator(".iq-alert")).to_contain_text("has expired")


def test_quick_arrow_keys_all_move_the_square(page, tmp_path):
    load_picture(WREN).resize((1000, 200)).save(tmp_path / "wide.png")
    upload(page, tmp_path / "wide.png")
    square = page.locator(".iq-picture .iq-seen")
    expect(square).to_have_attribute("style", re.compile("left: 40%"))
    square.focus()
    for _ in range(3):
        page.keyboard.press("ArrowLeft")
    expect(square).to_have_attribute("style", re.compile("left: 10%"))


def test_a_users_names_stay_text_on_the_page_and_in_exports(page, visit, own_model, own_pictures, tmp_path):
    explanation = Explainer.load(own_model).explain(picture := own_pictures / CRAB / "3.png")
    explanation.save(tmp_path / "crab.html")
    (tmp_path / "notebook.html").write_text(explanation._repr_html_())
    page.get_by_role("radio", name="pets").check()
    upload(page, picture)
    notebook = visit((tmp_path / "notebook.html").as_uri()).frame_locator("iframe")
    for view in (page, visit((tmp_path / "crab.html").as_uri()), notebook):
        expect(verdict(view)).to_have_text(CRAB)
        view.get_by_role("slider").press("End")
        expect(rows(view)).to_have_count(8)
        expect(traits(view).filter(has_text=PINCERS)).to_have_count(1)


def test_the_static_space_works_from_its_files(visit, ipcqa, explainers, tmp_path):
    assert ipcqa("space", "export", tmp_path / "space", "--static")[0] == 0
    page = visit((tmp_path / "space" / "index.html").as_uri() + "?example=horse&method=ip&length=9")
    expect(traits(page)).to_have_text(shown(explainers["cifar10"].explain(example("horse"), 9, "ip")))
    page.get_by_role("tab", name="Compare").click()
    page.get_by_role("slider").press("ArrowRight")
    expect(rows(page)).to_have_count(20)
    page.get_by_role("tab", name="Results").click()
    expect(page.get_by_role("img", name=re.compile("Test accuracy"))).to_be_visible()


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_every_tab_fits_the_screen_and_has_no_serious_violation(visit, scheme, width):
    page = visit(color_scheme=scheme, viewport={"width": width, "height": 800})
    for title in ("Ask your own question", "Why not another class?", "Share", "Advanced"):
        page.get_by_text(title, exact=True).click()
    for tab, ready in {
        "Explain": ".iq-differences",
        "Compare": ".iq-column",
        "You answer": ".iq-prompt",
        "Results": "table",
    }.items():
        page.get_by_role("tab", name=tab).press("Enter")
        expect(page.locator(f".ipcqa {ready}:visible").first).to_be_visible()
        settle(page)
        assert page.evaluate("document.querySelector('.ipcqa').scrollWidth") <= width
        violations = Axe().run(page).response["violations"]
        assert [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")] == []
