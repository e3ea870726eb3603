from playwright.sync_api import expect

from repair.batches import preview
from repair.batches.running import advance_batches
from tests.support.batches import BY_REGION, EVERY_JOB, checked, previewed, started
from tests.support.scenario import town

REGIONS = ["Kent", "Surrey", "Devon", "Devon", "Fife", "Essex", "Avon", "Powys"]


def test_one_batch_clears_a_cause_in_six_clicks_and_leaves_the_copy(
    scenario, mendery, visit, editor
):
    scenario.run(*(town(key, "Ashford", region) for key, region in enumerate(REGIONS)))
    mendery.up()
    page = visit(editor)

    page.get_by_role("link", name="Causes").click()
    page.get_by_role("link", name="Fix together: 7 pages want a URL that is taken").click()
    page.get_by_label("New value").click()
    page.keyboard.type(BY_REGION["template"])
    page.get_by_label("Reason").click()
    page.keyboard.type("Towns share names.")
    page.get_by_role("button", name="Preview on 7 jobs").click()
    expect(page.get_by_role("heading", name="6 would pass, 1 would still fail.")).to_be_visible()
    expect(page.locator(".item ins").first).to_contain_text("surrey")
    page.get_by_role("button", name="Start on 7 jobs").click()

    expect(page.get_by_role("heading", name="6 succeeded, 1 failed as expected.")).to_be_visible()
    page.get_by_role("link", name="under their causes").click()
    expect(page.locator(".row-link")).to_have_text(["1 page has the same text as another"])
    mendery.settle()
    assert len(scenario.sitemap()) == 7


def test_the_start_button_counts_only_the_jobs_that_will_start(
    scenario, visit, editor, monkeypatch
):
    monkeypatch.setattr(preview, "FIRST_LOOK_SECONDS", 0)
    scenario.run(town(1, region=""), town(2, region=""), town(3, "Town 2", region=""))
    batch = preview.preview_batch(
        editor, "edit", arguments={"field": "region", "value": "Kent"}, selection={}, reason="All."
    )
    page = visit(editor, batch.get_absolute_url())
    leave_out = page.get_by_label("Leave out those that would still fail")
    leave_out.check()
    checked(batch)

    expect(page.get_by_role("link", name="Would still fail 1")).to_be_visible()
    expect(page.get_by_role("button", name="Start on 2 jobs", exact=True)).to_be_visible()
    leave_out.uncheck()
    expect(page.get_by_role("button", name="Start on 3 jobs", exact=True)).to_be_visible()


def test_the_list_follows_a_running_batch_and_keeps_the_focus(scenario, visit, editor):
    scenario.run(*(town(key, region="") for key in range(8)))
    batch = started(editor, "edit", field="region", value="Kent")
    page = visit(editor, f"{batch.get_absolute_url()}?show=would_pass")
    expect(page.locator(".item")).to_have_count(8)
    page.locator(".item .row-link").last.focus()

    advance_batches()  # It tries five, and no worker runs them.

    expect(page.locator(".item")).to_have_count(3)
    expect(page.locator(".item .row-link").last).to_be_focused()
    expect(page.locator("#status")).to_have_attribute("data-state", "running")


def test_a_refresh_that_arrives_in_mid_click_does_not_swallow_it(scenario, visit, editor):
    scenario.conflict()
    page = visit(editor)
    page.goto(previewed(editor, "pause").get_absolute_url())
    page.get_by_role("button", name="Start on 1 job").hover()

    page.mouse.down()
    page.evaluate("htmx.ajax('GET', location.pathname, {target: '#main', select: '#main'})")
    page.mouse.up()

    expect(page.get_by_role("button", name="Start on 1 job")).to_be_hidden()


def test_rows_are_selected_with_the_keyboard(scenario, visit, editor):
    scenario.run(*(town(key, region="") for key in range(3)))
    page = visit(editor)
    expect(page.get_by_role("button", name="Act on all 3")).to_be_visible()

    for key in "jxjjx":
        page.keyboard.press(key)
    page.get_by_role("button", name="Act on the 2 selected").click()

    expect(page.get_by_role("heading", name="Act on 2 jobs")).to_be_visible()
    page.get_by_label("Assign", exact=True).check()
    expect(page.get_by_label("To", exact=True)).to_be_visible()
    expect(page.get_by_label("New value")).to_be_hidden()


def test_an_undo_takes_back_what_the_batch_published_and_is_offered_once(
    scenario, mendery, visit, editor
):
    scenario.run(town(1), town(2))
    batch = started(editor, "edit", EVERY_JOB, field="region", value="Wrongshire")
    scenario.run()
    assert "Wrongshire" in scenario.html("/town-1/")
    mendery.up()
    page = visit(editor, batch.get_absolute_url())

    page.get_by_text("Undo", exact=True).click()
    expect(page.get_by_label("Take back what it published (2)")).to_be_checked()
    page.get_by_label("Why").fill("Wrong county.")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Start on 2 jobs", exact=True).click()
    expect(page.get_by_role("heading", name="2 succeeded.")).to_be_visible()

    assert all("town in Kent" in scenario.html(f"/town-{key}/") for key in (1, 2))
    page.goto(batch.get_absolute_url())
    expect(page.get_by_text("It was undone by")).to_be_visible()
    expect(page.locator("main .menu")).to_have_count(0)
