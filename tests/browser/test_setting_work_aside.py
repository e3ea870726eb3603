from playwright.sync_api import expect

from repair.actions.repair import repair
from tests.support.scenario import town


def test_abandoned_work_is_listed_first_and_can_be_picked_up_in_part(
    scenario, mendery, visit, editor
):
    scenario.run(town(1))
    scenario.add(town(1, region="Fife"), hold=True)
    job = repair(editor, scenario.job(1), values={"title": "Dropped"}, rerun=None, reason="Try.")
    mendery.up()
    page = visit(editor, job.get_absolute_url())
    page.on("dialog", lambda dialog: dialog.accept())

    page.get_by_text("Other ways").click()
    expect(page.locator(".aside.warn ins")).to_have_text("Fife")
    page.get_by_label("Reason").fill("Not sure.")
    page.get_by_role("button", name="Abandon Close it for good").click()
    expect(page.get_by_role("heading", name="editor abandoned the job.")).to_be_visible()

    page.goto(job.page.get_absolute_url())
    expect(page.get_by_role("heading", level=1)).to_have_text("Town 1")
    aside = page.locator(".set-aside")
    aside.get_by_label("Title").uncheck()
    aside.get_by_label("Why").fill("The county was right.")
    page.keyboard.press("Enter")
    expect(page.get_by_text("It waits until someone runs the job.")).to_be_visible()
    page.get_by_label("Reason").fill("Checked.")
    page.keyboard.press("Enter")

    expect(page.get_by_role("heading", name="The page is written to the folder.")).to_be_visible()
    html = scenario.html("/town-1/")
    assert ("Fife" in html, "Dropped" in html) == (True, False)
