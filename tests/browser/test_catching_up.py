"""A screen follows the work that its button has asked for."""

import pytest
from playwright.sync_api import expect

from tests.support.scenario import town

pytestmark = pytest.mark.database("sqlite")


def test_a_job_that_is_given_a_url_says_what_it_waits_for_and_then_goes_live(
    scenario, mendery, visit, editor
):
    page = visit(editor, scenario.conflict().get_absolute_url())
    page.on("dialog", lambda question: question.accept())
    page.get_by_label("Reason").fill("It is the larger town.")
    page.get_by_text("Other ways").click()
    page.get_by_role("button", name="Give this page the URL").click()

    expect(page.locator("#headline")).to_have_text("It waits for “Ashford” to move to another URL.")
    expect(page.get_by_text("Give this page the URL")).to_have_count(0)
    mendery.up()
    expect(page.get_by_role("link", name="Open the page")).to_be_visible()
    expect(page.locator(".timeline")).to_contain_text("completed the job")


def test_a_recheck_brings_the_screens_of_the_page_and_its_site_up_to_date(
    scenario, mendery, visit, editor
):
    address = scenario.run(town(1)).page.get_absolute_url()
    scenario.tamper("/town-1/", "index, follow", "noindex")
    page = visit(editor, address)
    site = page.context.new_page()
    site.goto("/sites/atlas/")
    site.get_by_role("button", name="Recheck every page now").click()
    page.get_by_role("button", name="Recheck now").click()
    expect(page.get_by_text("A recheck is under way")).to_be_visible()
    expect(site.get_by_text("1 still to recheck")).to_be_visible()
    mendery.spawn("scheduler")

    expect(page.get_by_role("link", name="Open its job")).to_be_visible()
    expect(site.get_by_role("link", name="1 live page in repair")).to_be_visible()
    expect(site.get_by_text("Rechecking 1.")).to_be_hidden()
