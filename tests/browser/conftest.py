import pytest
from django.db import connection
from playwright.sync_api import expect, sync_playwright

from tests.conftest import PASSWORD
from tests.support.programs import need
from tests.support.waiting import PATIENCE

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="package")
def chromium():
    """Shared by this folder's tests. It ends with them, as its event loop would disturb others."""
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps that loop in this thread, and Django takes it for async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        chromium = playwright.chromium.launch(executable_path=need("chromium"), args=QUIET)
        yield chromium
        chromium.close()
        connection.close()  # Inside the loop, Django has opened one of its own.


@pytest.fixture
def browser(mendery, chromium):
    yield chromium
    for context in chromium.contexts:
        context.close()


def sign_in(page, actor):
    page.get_by_label("Username").fill(actor.name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.wait_for_load_state()


@pytest.fixture
def visit(mendery, browser):
    """Sign in, in a browser of one's own. A script error or a policy violation fails the test."""
    address, errors = mendery.web(), []

    def visit(actor, path="/"):
        page = browser.new_context(base_url=address).new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
        page.goto(path)
        sign_in(page, actor)
        return page

    yield visit
    assert errors == []
