"""The Explain tab: the photograph, the slider, uploads, links and reloads."""

import json
import math
import re
from itertools import combinations
from pathlib import Path

import pytest
from browsing import PHONE, alert, download, pins, press, rows, settle, shown, slider, traits, upload, verdict
from PIL import Image
from playwright.sync_api import expect
from samples import CRAB, DOG, KINGFISHER, OWL, PINCERS, TRUCK, WREN, example

from ipcqa_core import Explainer
from ipcqa_core.render.wording import signed
from ipcqa_core.vision.pictures import load_picture

SEND = """(target, [type, withFile]) => {
    const data = new DataTransfer();
    withFile ? data.items.add(new File(["x"], "x.png")) : data.setData("text/uri-list", location.href);
    const settings = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
    target.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, settings));
}"""


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_it_opens_on_the_kingfisher_with_a_pin_on_each_part(page, birds, kingfisher):
    explanation = birds.explain(kingfisher)
    expect(verdict(page)).to_have_text(explanation.headline)
    expect(traits(page)).to_have_text(shown(explanation))
    link = page.get_by_role("link", name="About this species")
    expect(link).to_have_attribute("href", explanation.candidates[0].species.link)
    placed = {number: step for number, step in enumerate(explanation.steps, 1) if step.point}
    expect(pins(page)).to_have_text(list(map(str, placed)))
    (number, step), photo = next(iter(placed.items())), page.locator(".iq-layers:visible img").first.bounding_box()
    spot = photo["x"] + step.point[0] * photo["width"], photo["y"] + step.point[1] * photo["height"]
    assert math.dist(centre(pins(page).first), spot) < 3
    expect(pins(page).first).to_have_attribute("data-answer", "yes" if step.answer else "no")
    lit = page.locator("[data-lit]")
    for point_at in (pins(page).first.hover, rows(page).nth(number - 1).hover, pins(page).first.focus):
        verdict(page).hover()
        expect(lit).to_have_count(0)
        point_at()
        expect(lit).to_have_count(2)
        assert {node.get_attribute("data-spot") for node in lit.all()} == {step.question}


def test_the_slider_and_play_need_no_request(page, birds, kingfisher):
    page.wait_for_timeout(1000)
    sent, explanation = [], birds.explain(kingfisher, 20)
    page.on("request", lambda request: request.url.startswith("http") and sent.append(request.url))
    box = slider(page).bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2)
    expect(traits(page)).to_have_text(shown(explanation))  # still held down
    page.mouse.up()
    for key in ("Home", "ArrowRight", "ArrowRight", "ArrowRight"):
        slider(page).press(key)
    codes = [signed(step.coefficient) for step in explanation.at(4).steps]
    expect(page.locator(".iq-step:visible .iq-code .iq-number")).to_have_text(codes)
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    for name, milliseconds, length in (("Play", 1000, 2), ("Stop", 5000, 2), ("Play", 1000, 3), (None, 9000, 4)):
        if name:
            press(page, name)
        page.clock.run_for(milliseconds)
        expect(rows(page)).to_have_count(length)
        expect(pins(page)).to_have_count(sum(bool(step.point) for step in explanation.at(length).steps))
    page.get_by_role("switch", name="Stop when sure").check()
    expect(rows(page)).to_have_count(explanation.when_sure(0.8).length)
    assert sent == []


@pytest.mark.parametrize("framed", [False, True])
def test_a_phones_first_screen_holds_it_all_and_a_reload_loses_nothing(visit, server, stand_in, birds, framed):
    # As on a Space: another origin, and a frame as tall as its content.
    host = f"""<meta name="viewport" content="width=device-width"><body style="margin: 0">
        <iframe src="{server}" scrolling="no" style="width: 100%; height: 3000px; border: 0"></iframe>"""
    tab = visit(stand_in(lambda _: (200, {"Content-Type": "text/html"}, host.encode())) if framed else None, **PHONE)
    page = tab.frame_locator("iframe") if framed else tab
    expect(rows(page)).to_have_count(5)
    photo, track = page.locator(".iq-frame:visible"), slider(page).bounding_box()
    for part in (photo, page.locator(".iq-upload:visible"), verdict(page), slider(page), rows(page).nth(2)):
        assert (box := part.bounding_box())["y"] >= 0 and box["y"] + box["height"] <= 844
    assert track["width"] >= 180 and photo.bounding_box()["width"] == 390
    for key in ("Home", "ArrowRight", "ArrowRight", "End"):
        slider(page).press(key)
        assert slider(page).bounding_box() == track
    width = pins(page).first.evaluate("pin => pin.offsetWidth")
    assert min(math.dist(*pair) for pair in combinations(map(centre, pins(page).all()), 2)) >= width
    pins(page).last.tap()
    expect(page.locator(".iq-step[data-lit]")).to_have_count(1)
    press(page, "How this works")
    page.get_by_text("that it can name").first.click()
    assert page.locator(".iq-classes:visible").bounding_box()["height"] < 400

    upload(page, OWL)
    expect(traits(page)).to_have_text(shown(birds.explain(OWL, 20)))
    rows(page).nth(1).locator("button.iq-pill").click()
    expect(page.locator("[data-corrected]")).to_have_count(1)
    before = rows(page).all_text_contents()
    page.get_by_role("tab", name="Results").click()
    tab.reload()
    expect(page.get_by_role("tab", name="Results")).to_have_attribute("aria-selected", "true")
    page.get_by_role("tab", name="Explain").click()
    expect(rows(page)).to_have_text(before)


def test_a_bad_file_names_its_cause_and_an_upload_then_works(page, birds, tmp_path):
    load_picture(OWL).save(owl := tmp_path / "<b>bird.tiff")
    for content, cause in ((b"", "empty"), (b"hello", "not a picture"), (TRUCK.read_bytes()[:2000], "cut off")):
        (tmp_path / "bad.png").write_bytes(content)
        upload(page, tmp_path / "bad.png")
        expect(alert(page)).to_contain_text(cause)
        expect(rows(page)).to_have_count(5)
    page.locator("body").evaluate(SEND, ["drop", False])
    expect(alert(page)).to_contain_text("a link, not a picture")
    upload(page, owl)
    expect(traits(page)).to_have_text(expected := shown(birds.explain(OWL)))
    press(page, "Ask your own question")
    page.get_by_label("A yes/no question").evaluate(SEND, ["paste", True])
    settle(page)
    expect(alert(page)).to_be_empty()
    press(page, "Example: Kangaroo")
    expect(page.get_by_label("Model", exact=True)).to_contain_text("CIFAR-100, chosen for this picture")
    press(page, "Your photo")
    expect(traits(page)).to_have_text(expected)
    press(page, "Share")
    assert json.loads(download(page, "Download JSON"))["image"] == owl.name


def test_the_model_is_chosen_and_a_named_one_points_to_a_better(page, explainers):
    upload(page, DOG)
    expect(model := page.get_by_label("Model", exact=True)).to_contain_text("CIFAR-10, chosen for this picture")
    expect(verdict(page)).to_have_text("Dog")
    expect(pins(page)).to_have_count(0)
    model.select_option("birds")
    expect(page.get_by_role("heading", name="This doesn't look like a bird")).to_be_visible()
    expect(rows(page)).to_have_count(0)
    press(page, "Show the closest guess")
    expect(rows(page)).to_have_count(5)
    press(page, "How this works")
    expect(page.get_by_role("region", name="How this works")).not_to_contain_text("test pictures")
    press(page, "Try the CIFAR-10 model")
    expect(verdict(page)).to_have_text("Dog")
    page.get_by_text("The 10 that it can name").click()
    page.get_by_role("searchbox").fill("TRU")
    expect(page.locator(".iq-classes:visible li")).to_have_text(["Truck"])


def test_another_bird_is_chosen_only_on_purpose(page, birds, tmp_path):
    pair = Image.new("RGB", (2400, 1200), "#9a9570")
    pair.paste(load_picture(KINGFISHER).resize((500, 500)), (100, 350))
    pair.paste(load_picture(KINGFISHER).resize((500, 500)), (1800, 350))
    pair.save(tmp_path / "pair.jpg")
    upload(page, tmp_path / "pair.jpg")
    settle(page)
    sent, photo = [], page.locator(".iq-frame:visible")
    page.on("request", lambda request: "respond" in request.url and sent.append(request.post_data_json["crop"]))
    for button in ("left", "right"):
        photo.click(position={"x": 30, "y": 30}, button=button)
    press(page, "Choose another area")
    page.keyboard.press("ArrowLeft")
    press(page, "Cancel")
    assert sent == []
    press(page, "Choose another area")
    whole = page.locator(".iq-whole").bounding_box()
    for x, y, act in ((1800, 350, page.mouse.down), (2300, 850, page.mouse.up)):
        page.mouse.move(whole["x"] + whole["width"] * x / 2400, whole["y"] + whole["height"] * y / 1200)
        act()
    press(page, "Look here")
    settle(page)
    assert sent == [pytest.approx({"x": 2050 / 2400, "y": 0.5, "size": 500 / 1200}, abs=0.01)]
    expect(page.locator(".iq-inset:visible .iq-place")).to_have_attribute("style", re.compile(r"left: [67]\d"))


def test_a_link_restores_the_example_and_a_download_matches_it(visit, server, explainers):
    link = f"{server}?example=cow&method=evidence&length=7"
    page = visit(f"{link}&__sign=secret#token=secret")
    expected = explainers["cifar100"].explain(example("cow"), 7, "evidence")
    expect(traits(page)).to_have_text(shown(expected))
    press(page, "Share")
    expect(page.get_by_role("textbox", name="Link to this example")).to_have_value(link)
    expect(page).to_have_url(link)
    assert json.loads(download(page, "Download JSON")) == expected.to_dict() | {"image": "cow.webp"}
    page.get_by_role("switch", name="Stop when sure").check()
    assert page.locator(".iq-remarks b").inner_text().strip() in download(page, "Download SVG").decode()
    page.goto(f"{server}?example=dodo")
    expect(alert(page)).to_contain_text("no example “dodo”")


def test_a_link_keeps_corrections_the_area_and_the_classifier(visit, server):
    page = visit(f"{server}?example=rock_wren&model=cub&classifier=logistic&crop=0.5,0.5,0.9")
    expect(page.get_by_label("Model", exact=True)).to_have_value("cub")
    rows(page).nth(1).get_by_role("button", name="Can't tell").press("Enter")
    expect(page.locator("[data-corrected] button.iq-pill")).to_be_focused()
    page.get_by_role("switch", name="Stop when sure").check()
    page.get_by_role("combobox", name="Confidence").select_option("0.99")
    press(page, "Share")
    other = visit(page.get_by_role("textbox", name="Link to this example").input_value())
    expect(rows(other)).to_have_text(rows(page).all_text_contents())
    expect(other.get_by_role("combobox", name="Confidence")).to_have_value("0.99")
    press(page, "How this works")
    page.get_by_role("combobox", name="Method").select_option("evidence")
    expect(page.locator("[data-corrected] .iq-weight")).to_contain_text("×")


def test_a_click_during_an_upload_neither_drops_nor_corrects_it(page, birds):
    held = []
    page.route(re.compile("/upload($|[?])"), lambda route: held.append(route))
    with page.expect_request(re.compile("/upload($|[?])")):
        upload(page, OWL)
    rows(page).first.locator("button.iq-pill").click()
    page.get_by_label("Model", exact=True).select_option("birds")
    held[0].continue_()
    expect(traits(page)).to_have_text(shown(birds.explain(OWL)))
    expect(page.locator("[data-corrected]")).to_have_count(0)


@pytest.mark.parametrize("route", ["upload", "respond"])
def test_a_hung_request_gives_way_to_a_newer_one_or_times_out(page, route):
    def hang():
        page.route(hung := re.compile(f"/gradio_api/{route}"), lambda _: None, times=1)
        with page.expect_request(hung):
            upload(page, TRUCK)

    page.clock.install()
    hang()
    press(page, "Example: Horse")
    expect(verdict(page)).to_have_text("Horse")
    expect(alert(page)).to_be_empty()
    hang()
    page.clock.fast_forward("05:00")
    expect(alert(page)).to_contain_text("did not answer in time")
    settle(page)


def test_an_expired_upload_says_so_also_after_a_reload(page):
    with page.expect_response(re.compile("/upload$")) as stored:
        upload(page, WREN)
    settle(page)
    Path(stored.value.json()[0]).unlink()
    for act in (rows(page).first.locator("button.iq-pill").click, page.reload):
        act()
        expect(alert(page).locator("span")).to_have_text("Your upload has expired. Please upload the picture again.")
        expect(rows(page)).to_have_count(5)


def test_a_users_names_stay_text_on_the_page_and_in_exports(page, visit, own_model, own_pictures, tmp_path):
    explanation = Explainer.load(own_model).explain(picture := own_pictures / CRAB / "3.png")
    explanation.save(tmp_path / "crab.html")
    (tmp_path / "notebook.html").write_text(explanation._repr_html_())
    page.get_by_label("Model", exact=True).select_option("pets")
    upload(page, picture)
    notebook = visit((tmp_path / "notebook.html").as_uri()).frame_locator("iframe")
    for view in (page, visit((tmp_path / "crab.html").as_uri()), notebook):
        expect(verdict(view)).to_have_text(CRAB)
        slider(view).press("End")
        expect(rows(view)).to_have_count(8)
        expect(traits(view).filter(has_text=PINCERS)).to_have_count(1)


def test_an_exported_page_has_the_pins(visit, birds, kingfisher, tmp_path):
    (explanation := birds.explain(kingfisher, 7)).save(tmp_path / "bird.html")
    page = visit((tmp_path / "bird.html").as_uri())
    expect(pins(page)).to_have_count(sum(bool(step.point) for step in explanation.steps))


def test_the_static_space_works_from_its_files_and_says_what_it_lacks(visit, ipcqa, explainers, tmp_path):
    assert ipcqa("space", "export", tmp_path / "space", "--static")[0] == 0
    page = visit((tmp_path / "space" / "index.html").as_uri() + "?example=horse&method=ip&length=9")
    expect(traits(page)).to_have_text(shown(explainers["cifar10"].explain(example("horse"), 9, "ip")))
    for way in ("drop", "paste"):
        page.locator("body").evaluate(SEND, [way, True])
        expect(alert(page)).to_contain_text("examples only")
        press(page, "Dismiss")
    press(page, "Example: Common Kingfisher")
    expect(pins(page).first).to_be_visible()
    page.get_by_role("tab", name="Compare").click()
    slider(page).press("ArrowRight")
    expect(rows(page)).to_have_count(20)
    page.get_by_role("tab", name="Results").click()
    assert download(page, "Every curve PDF").startswith(b"%PDF")
