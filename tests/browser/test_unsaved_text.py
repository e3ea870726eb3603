"""Typed text is marked as not saved, and stays until its author saves or discards it."""

import pytest
from playwright.sync_api import expect

from jobs.models import State
from repair.actions.repair import repair
from tests.support.scenario import town

pytestmark = pytest.mark.database("sqlite")

NOT_SAVED = "Your changes are not saved."


def test_a_button_that_saves_no_field_keeps_the_text_until_it_is_discarded(scenario, visit, editor):
    page = visit(editor, scenario.conflict().get_absolute_url())
    page.on("dialog", lambda question: question.accept())
    title = page.get_by_label("Title", exact=True)

    def press(name):
        page.get_by_label("Reason").fill("Not now.")
        page.get_by_text("Other ways").click()
        page.get_by_role("button", name=name).click()

    title.fill("An hour's work")
    press("Abandon")
    expect(page.get_by_role("alert")).to_contain_text("would lose what you typed in “Title”")
    press("Pause Stop it")
    expect(page.locator("#status .pill")).to_have_text("Paused")
    page.reload()
    expect(title).to_have_value("An hour's work")
    expect(page.get_by_role("textbox", name="Title not saved")).to_be_visible()
    expect(page.get_by_text(NOT_SAVED)).to_be_visible()

    with page.expect_navigation():
        page.get_by_role("link", name="Discard them").click()
    expect(title).to_have_value("Ashford")
    expect(page.get_by_text(NOT_SAVED)).to_be_hidden()
    press("Abandon")
    expect(page.locator("#status .pill")).to_have_text("Abandoned")


def test_the_loser_of_two_saves_keeps_both_versions_and_carries_on_in_a_new_job(
    scenario, mendery, visit, editor, colleague
):
    job = scenario.run(town(1, region=""))
    page = visit(colleague, job.get_absolute_url())
    region = page.get_by_label("Region", exact=True)
    region.fill("Surrey")
    page.get_by_label("Reason").fill("It is in Surrey.")
    repair(editor, job, values={"region": "Kent"}, reason="It is in Kent.")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    mendery.worker()

    for _ in ["once the winner's run has ended", "after a reload"]:
        expect(page.get_by_role("button", name="Carry on in a new job")).to_be_visible()
        expect(
            page.get_by_role("heading", name="The page is written to the folder.")
        ).to_be_visible()
        expect(page.get_by_role("alert")).to_contain_text("editor re-ran the job while you had it")
        expect(page.get_by_role("textbox", name="Region not saved")).to_have_value("Surrey")
        expect(page.locator(".saved")).to_contain_text("editor saved")
        expect(page.locator(".saved pre")).to_have_text("Kent")
        page.reload()

    page.get_by_role("button", name="Carry on in a new job").click()
    page.get_by_role("button", name="Save and send for checks").click()
    expect(page.get_by_role("heading", name="The page is written to the folder.")).to_be_visible()
    assert page.url.endswith(scenario.job(1).get_absolute_url())
    assert (scenario.job(1) != job, scenario.job(1).state) == (True, State.COMPLETED)
    assert "a town in Surrey." in scenario.html("/town-1/")
    page.goto(job.get_absolute_url())
    expect(page.get_by_text(NOT_SAVED)).to_be_hidden()


def test_a_refusal_and_the_text_of_small_forms_outlast_the_end_of_a_run(
    scenario, mendery, visit, editor
):
    scenario.add(town(1, region=""))
    page = visit(editor, scenario.job(1).get_absolute_url())
    page.get_by_text("Add evidence").click()
    page.get_by_label("What it is").fill("The census")
    page.get_by_role("button", name="Add it").click()
    expect(page.get_by_role("alert")).to_be_visible()
    refusal = page.get_by_role("alert").inner_text()
    page.get_by_role("heading", level=1).click()
    mendery.up()

    expect(page.get_by_role("heading", name="To fix")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_text(refusal)
    expect(page.get_by_label("What it is")).to_have_value("The census")
    page.get_by_label("A link").fill("https://census.example/")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="The census")).to_be_visible()
    expect(page.get_by_label("What it is")).to_have_value("")


def test_text_typed_while_a_save_is_on_its_way_is_kept(scenario, visit, editor):
    address = scenario.conflict().get_absolute_url()
    page, held = visit(editor, address), []
    page.get_by_label("URL path", exact=True).fill("/surrey/")
    page.get_by_label("Reason").fill("It is in Surrey.")
    page.route(f"**{address}", lambda route: held.append(route), times=1)
    page.get_by_text("Other ways").click()
    with page.expect_request(f"**{address}"):
        page.get_by_role("button", name="Save only").click()
    page.get_by_label("Title", exact=True).fill("An afterthought")
    held[0].continue_()

    expect(page.locator(".timeline")).to_contain_text("It is in Surrey.")
    expect(page.get_by_role("textbox", name="Title not saved")).to_have_value("An afterthought")
    assert (scenario.fields(2)["path"], scenario.fields(2)["title"]) == ("/surrey/", "Ashford")
