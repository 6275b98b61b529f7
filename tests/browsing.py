"""What the browser tests look for on the page."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def rows(page):
    return page.locator(".iq-step:visible")


def traits(page):
    return page.locator(".iq-step:visible .iq-trait")


def pins(page):
    return page.locator(".iq-pin:visible")


def verdict(page):
    return page.locator(".iq-label:visible")


def alert(page):
    return page.locator(".iq-alert")


def slider(page):
    return page.get_by_role("slider", name="Explanation length")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def shown(explanation):
    return [f"{step.question[0].upper()}{step.question[1:]}?" for step in explanation.steps]


def settle(page):
    expect(page.locator(".ipcqa [aria-busy]")).to_have_count(0)


def upload(page, path):
    page.get_by_role("tabpanel").get_by_label("upload a picture").set_input_files(path)


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path().read_bytes()


def reply(scope, card, label, question):
    """Clicks what the class's row of the table says to a question as it is shown."""
    column = [text.lower() for text in card.questions].index(question[:-1].lower())
    scope.locator(".iq-replies button").nth("y-s".index(card.table[card.labels.index(label)][column])).click()
