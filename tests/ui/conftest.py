import pytest
from browsing import rows
from playwright.sync_api import expect
from samples import KINGFISHER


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


@pytest.fixture(scope="session")
def kingfisher(birds):
    return birds.look(KINGFISHER)
