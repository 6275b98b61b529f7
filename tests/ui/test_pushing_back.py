"""Corrections, Your turn, Why not, free questions and the game, in a browser."""

import pytest
from browsing import press, reply, rows, settle, shown, slider, traits, upload, verdict
from PIL import ImageFilter, ImageOps
from playwright.sync_api import expect
from samples import example

from ipcqa_core.gallery import gallery
from ipcqa_core.vision.pictures import load_picture

MOST_TURNS = 5
SPOILING = (
    ImageOps.mirror,
    lambda picture: ImageOps.grayscale(picture).convert("RGB"),
    lambda picture: picture.filter(ImageFilter.GaussianBlur(picture.width / 150)),
    ImageOps.flip,
)


def steers_home(birds, sight, label):
    card, answers, explanation = birds.model.card, {}, birds.explain(sight)
    if explanation.label == label or not explanation.familiar:
        return False
    marks = dict(zip(card.questions, card.table[card.labels.index(label)], strict=True))
    while len(answers) < MOST_TURNS and explanation.label != label:
        if (question := birds.deciding_question(explanation)) is None:
            return False
        answers[question] = {"y": True, "s": None, "-": False}[marks[question]]
        explanation = birds.explain(sight, answers=answers)
    return explanation.label == label


@pytest.fixture
def misnamed(birds, tmp_path):
    """Searched for, because which photos a model gets wrong changes with every training."""
    for spoil in SPOILING:
        for entry in (entry for entry in gallery() if entry.model == "birds"):
            if steers_home(birds, birds.look(picture := spoil(load_picture(entry.path))), entry.label):
                picture.save(tmp_path / "bird.bmp")
                return tmp_path / "bird.bmp", entry.label
    pytest.fail("No wrongly named photo could be steered to its species.")


def test_clicks_alone_take_a_wrongly_named_photo_to_its_species(page, birds, misnamed):
    (path, label), turn, best = misnamed, page.locator(".iq-turn"), page.locator(".iq-verdict .iq-name").first
    page.get_by_label("Model", exact=True).select_option("birds")
    upload(page, path)
    expect(traits(page)).to_have_text(first := shown(birds.explain(path)))
    expect(best).not_to_have_text(label)
    asked, said = [], {True: "The model said Yes", False: "The model said No", None: "The model could not tell"}
    while best.inner_text() != label and len(asked) < MOST_TURNS:
        asked.append(turn.locator(".iq-trait").inner_text())
        expect(turn).to_contain_text(said[birds.explain(path).all_answers[asked[-1][:-1].lower()]])
        expect(turn.locator(".iq-close-up img").first).to_be_visible()
        reply(turn, birds.model.card, label, asked[-1])
        expect(traits(page)).to_have_text(first + asked)
    expect(best).to_have_text(label)


def test_corrections_stay_in_place_and_in_sight_and_with_their_visitor(page, visit, birds, kingfisher):
    other, before, corrected = visit(), birds.explain(kingfisher), page.locator("[data-corrected] .iq-trait")
    rows(page).nth(3).locator("button.iq-pill").press("Enter")
    expect(corrected).to_have_text([shown(before)[3]])
    expect(rows(page).nth(3).locator("button.iq-pill")).to_be_focused()
    rows(other).first.get_by_role("button", name="Can't tell").click()
    rows(page).nth(1).locator("button.iq-pill").dblclick(delay=20)
    expect(corrected).to_have_count(2)
    slider(page).press("Home")
    expect(traits(page)).to_have_text([shown(before)[n] for n in (0, 3, 1)])
    rows(page).last.get_by_role("button", name="Undo your answer").click()
    expect(corrected).to_have_text([shown(before)[3]])
    slider(page).fill("5")
    expect(traits(page)).to_have_text(shown(before))
    expect(other.locator("[data-corrected] .iq-pill")).to_have_text("Can't tell")
    press(page, "Undo all corrections")
    expect(corrected).to_have_count(0)
    expect(verdict(page)).to_have_text(before.headline)


def test_why_not_and_a_free_question_add_rows(page, birds, kingfisher):
    explanation, own = birds.explain(kingfisher, 20), page.get_by_role("region", name="Ask your own question")
    press(page, "Why not…?")
    page.get_by_role("combobox", name="Why not").select_option(label="Mallard")
    expect(page.get_by_text("These answers speak against Mallard")).to_be_visible()
    press(page.get_by_role("region", name="Why not…?"), "No")
    separating = birds.why_not(explanation.at(5), "Mallard").separating.question
    expect(rows(page).nth(5)).to_have_attribute("data-spot", separating)
    press(page, "Ask your own question")
    own.get_by_role("textbox").fill(markup := "<img src=x onerror=alert(1)> a long neck")
    page.keyboard.press("Enter")
    expect(own.locator(".iq-trait")).to_have_text(f"{markup}?")
    own.get_by_role("textbox").fill("what colour is it?")
    page.keyboard.press("Enter")
    expect(own).to_contain_text(birds.ask(kingfisher, "what colour is it?").reason)
    expect(own.locator(".iq-pill")).to_have_text("Can't tell")
    trait = next(step.question for step in explanation.steps[5:] if step.question != separating)
    own.get_by_role("textbox").fill(trait)
    page.keyboard.press("Enter")
    own.get_by_role("button", name="as a row").click()
    expect(rows(page).nth(6)).to_have_attribute("data-spot", trait)
    expect(own).to_contain_text("This is row 7.")


def test_a_whole_game_survives_a_double_tap_a_restart_a_reload_and_another_model(page, birds):
    page.get_by_role("tab", name="You answer").click()
    game, prompt, answered = page.locator(".iq-game"), page.locator(".iq-prompt"), page.locator(".iq-answered li")
    game.get_by_role("button", name="Don't know").dblclick(delay=60)
    expect(answered).to_have_count(1)
    settle(page)
    expect(game.locator(".iq-candidates li")).to_have_count(0)
    for act in ("Start again", "Undo"):
        press(game, act)
        expect(answered).to_have_count(int(act == "Undo"))
    for model in ("cifar10", "birds"):
        game.get_by_label("Play with").select_option(model)
        expect(answered).to_have_count(int(model == "birds"))
    page.reload()
    for count in range(1, 40):
        expect(answered).to_have_count(count)
        if (asked := prompt.inner_text()).startswith("Is it"):
            break
        reply(game, birds.model.card, "Blue Jay", asked)
    expect(prompt).to_have_text("Is it: Blue Jay?")
    press(game, "No, keep asking")
    expect(game.locator(".iq-candidates")).not_to_contain_text("Blue Jay")
    press(game, "Undo")
    press(game, "That's it")
    expect(prompt).to_have_text("Blue Jay!")


@pytest.mark.parametrize("name", ["birds", "cifar10"])
def test_the_game_singles_nothing_out_without_an_answer(explainers, name):
    explainer = explainers[name]
    turn = explainer.play([(question, None) for question in explainer.model.card.questions[:20]])
    assert (turn.leaders, turn.sure, len(turn.possible)) == ((), False, len(explainer.model.card.labels))


def test_spare_rows_are_pale_and_the_page_says_so(page, birds):
    explanation = birds.explain(egret := example("great_egret"), 12)
    upload(page, egret)
    expect(traits(page)).to_have_text(shown(explanation.at(5)))
    slider(page).fill("12")
    expect(page.get_by_text("Nothing telling is left after row")).to_be_visible()
    for trait, step in zip(traits(page).all(), explanation.steps, strict=True):
        expect(trait).to_have_css("font-weight", "400" if step.spare else "600")
