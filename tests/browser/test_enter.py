"""Enter and Ctrl+Enter do the main thing of the form that has the focus, and nothing else."""

import pytest
from playwright.sync_api import expect

from jobs.models import Review, State
from tests.support.scenario import AS_GIVEN, article, town

pytestmark = pytest.mark.database("sqlite")


def test_enter_saves_a_rewrite_whatever_buttons_stand_before_the_main_one(scenario, visit, editor):
    scenario.apply(**AS_GIVEN)
    same = {"title": "Seeds", "body": "[Soon](/soon/)"}
    scenario.run(article(1, path="/one/", **same))
    duplicate = scenario.run(article(2, path="/two/", **same))
    scenario.recheck()
    page = visit(editor)

    for job, other in [(duplicate, "Name the original"), (scenario.job(1), "Dismiss")]:
        page.goto(job.get_absolute_url())
        expect(page.get_by_role("button", name=other)).to_be_visible()
        page.get_by_role("textbox", name="Text").fill(f"Rewritten for job {job.pk}.")
        page.get_by_label("Reason").fill("Rewritten.")
        page.keyboard.press("Enter")

        expect(page.get_by_text("Waiting for a worker")).to_be_visible()
        saved = dict(job.page.overrides.values_list("field", "value"))
        assert saved == {"body": f"Rewritten for job {job.pk}."}


def test_ctrl_enter_in_a_comment_sends_the_comment_and_not_the_job(scenario, visit, editor):
    page = visit(editor, scenario.conflict().get_absolute_url())
    page.get_by_label("URL path", exact=True).fill("/not-sure/")
    page.get_by_label("Reason").fill("Perhaps.")
    page.get_by_role("textbox", name="Comment").fill("Is this path right?")
    page.keyboard.press("Control+Enter")

    expect(page.locator(".timeline")).to_contain_text("Is this path right?")
    expect(page.get_by_label("URL path", exact=True)).to_have_value("/not-sure/")
    assert scenario.job(2).state == State.NEEDS_MANUAL_REPAIR


def test_a_button_that_asks_why_takes_the_typing_and_enter(scenario, visit, editor):
    page = visit(editor, scenario.run(town(1)).get_absolute_url())
    page.locator("summary", has_text="Edit this page").press("Enter")
    page.keyboard.type("census news")  # Three of these letters are shortcuts.
    page.keyboard.press("Enter")

    expect(page.locator(".timeline")).to_contain_text("census news")
    assert scenario.job(1).state == State.PAUSED


def test_one_menu_is_open_at_a_time_and_escape_keeps_its_text(scenario, visit, editor, colleague):
    page = visit(editor, scenario.conflict().get_absolute_url())
    snooze = page.locator("summary", has_text="Snooze")
    page.locator("summary", has_text="Hand over").click()
    expect(page.get_by_role("combobox", name="To", exact=True)).to_be_focused()
    snooze.click()
    page.keyboard.type("Not sure.")
    expect(page.locator(".menu[open]")).to_have_count(1)

    page.keyboard.press("Escape")
    expect(page.locator(".menu[open]")).to_have_count(0)
    expect(snooze).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(":focus")).to_have_value("Not sure.")
    assert scenario.job(2).state == State.NEEDS_MANUAL_REPAIR


def test_no_key_in_a_field_decides_a_review(scenario, visit, reviewer):
    scenario.apply(gates=["source"])
    page = visit(reviewer, f"/jobs/{scenario.run(town(1)).pk}/review/")
    page.get_by_role("checkbox", name="Source review").press("Enter")
    page.get_by_label("Note").fill("It is in Surrey.")
    page.keyboard.press("Control+Enter")

    expect(page.get_by_role("button", name="Approve the ticked reviews")).to_be_focused()
    page.get_by_role("button", name="Ask for changes").click()
    expect(page.get_by_text("The job is in the repair queue")).to_be_visible()
    assert [each.decision for each in Review.objects.all()] == ["changes"]


def test_enter_acts_on_ticked_rows_and_tries_a_template_before_it_saves_it(scenario, visit, lead):
    scenario.conflict()
    page = visit(lead)
    page.get_by_role("checkbox", name="Select Ashford").check()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Act on 1 job")).to_be_visible()

    page.goto("/pipelines/towns/")
    for template, passing in [("/{{ name | slug }}/", 0), ("/{{ region | slug }}/", 1)]:
        page.get_by_label("URL path template").fill(template)
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text(f"{passing} of 1 would pass.")).to_be_visible()
        expect(page.locator(".htmx-settling, .htmx-added")).to_have_count(0)
    page.get_by_label("Reason").fill("Towns share names.")
    page.get_by_label("Reason").press("Enter")
    expect(page.get_by_text("The new version is saved.")).to_be_visible()


def test_enter_in_a_reason_that_a_button_asked_for_presses_that_button(scenario, visit, editor):
    page = visit(editor, scenario.conflict().get_absolute_url())
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_label("URL path", exact=True).fill("/not-wanted/")

    for button, state in [("Save only", "needs_manual_repair"), ("Abandon", "abandoned")]:
        page.get_by_text("Other ways").click()
        page.get_by_role("button", name=button).click()
        expect(page.get_by_text(f"Enter now presses “{button}”.")).to_be_visible()
        page.keyboard.type(f"Why I {button}.")
        page.keyboard.press("Enter")
        expect(page.locator(".timeline")).to_contain_text(f"Why I {button}.")
        assert scenario.job(2).state == state
