from playwright.sync_api import expect

from repair.actions.claim import claim
from tests.browser.conftest import sign_in
from tests.support.scenario import town, with_step


def type_a_fix(page, path, reason="Two towns share the name."):
    page.get_by_label("URL path", exact=True).fill(path)
    page.get_by_label("Reason").fill(reason)
    return page.get_by_role("button", name="Save and re-run from Assign URL")


def test_an_editor_repairs_a_url_conflict_and_sees_the_page_go_live(
    scenario, mendery, visit, editor
):
    scenario.add(town(1, "Ashford"), town(2, "Ashford", "Surrey"))
    mendery.up()
    mendery.settle()
    first_run = list(scenario.job(2).attempts.order_by("id").values())

    page = visit(editor)
    expect(page.get_by_text("Its URL is already used by “Ashford” (Kent).")).to_be_visible()
    page.get_by_role("link", name="Ashford").click()
    page.get_by_role("button", name="Claim").click()
    expect(page.get_by_text("You have it")).to_be_visible()
    type_a_fix(page, "/surrey/ashford/").click()

    edit = page.locator(".timeline li", has_text="editor edited the page")
    expect(edit).to_contain_text("Two towns share the name.")
    expect(edit.locator("ins")).to_contain_text("surrey")
    expect(page.locator(".timeline")).to_contain_text("completed the job")
    page.get_by_role("link", name="Open the page").click()
    expect(page.get_by_text("Ashford is a town in Surrey.")).to_be_visible()

    assert list(scenario.job(2).attempts.filter(run=1).order_by("id").values()) == first_run
    assert scenario.steps_run(2).count("draft") == 1


def test_a_double_click_and_a_second_person_give_one_change(scenario, visit, editor, colleague):
    job = scenario.conflict()
    first, second = (visit(actor, job.get_absolute_url()) for actor in (editor, colleague))
    late = type_a_fix(second, "/second/", "Mine.")
    type_a_fix(first, "/first/").dblclick()
    expect(first.get_by_text("Waiting for a worker")).to_be_visible()
    late.click()

    expect(second.get_by_role("alert")).to_contain_text("editor re-ran the job while you had it")
    expect(second.get_by_label("URL path", exact=True)).to_have_value("/second/")
    expect(second.get_by_label("Reason")).to_have_value("Mine.")
    expect(second.locator(".aside.warn")).to_contain_text("/first/")
    assert (job.events.filter(action="edited").count(), scenario.job(2).run) == (1, 2)


def test_typed_text_survives_a_lost_connection_a_reload_and_a_lapsed_sign_in(
    scenario, visit, editor
):
    page = visit(editor, scenario.conflict().get_absolute_url())
    save = type_a_fix(page, "/kept/")
    expect(save).to_be_visible()

    page.context.set_offline(True)
    save.click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    page.reload()
    expect(save).to_be_visible()
    page.context.clear_cookies(name="mendery_session")
    save.click()
    sign_in(page, editor)

    save.click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    assert scenario.fields(2)["path"] == "/kept/"
    assert scenario.job(2).events.latest("id").reason == "Two towns share the name."


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("node => node === document.activeElement"):
            return
    raise AssertionError(f"The Tab key never reached {target}.")


def test_an_editor_fixes_a_job_by_keyboard_and_knows_first_that_it_will_pass(
    scenario, mendery, visit, editor
):
    scenario.run(town(1, region=""), town(2, region=""))
    mendery.up()
    page = visit(editor)
    for key in ["j", "j", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_text("As it is, it would stop again.")).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("Escape")
    page.keyboard.press("c")
    expect(page.get_by_text("You have it")).to_be_visible()

    tab_to(page, page.get_by_role("textbox", name="Region"))
    page.keyboard.type("Jackson county")
    expect(page.get_by_text("The checks pass.")).to_be_visible()
    expect(page.locator("#snippet")).to_contain_text("Town 2 is a town in Jackson county.")
    assert scenario.fields(2)["region"] == ""
    tab_to(page, page.get_by_label("Reason"))
    page.keyboard.type("Known.")
    page.keyboard.press("Control+Enter")

    expect(page.get_by_role("link", name="Open the page")).to_be_visible()
    assert "in Jackson county." in scenario.html("/town-2/")


def test_a_suggestion_a_comment_and_an_undo(scenario, visit, editor):
    page = visit(editor, scenario.conflict().get_absolute_url())
    page.get_by_role("button", name="Use this free URL").click()
    expect(page.get_by_text("The checks pass.")).to_be_visible()
    expect(page.frame_locator("#reader iframe").get_by_text("a town in Surrey")).to_be_visible()

    page.get_by_role("textbox", name="Comment").fill("Is this the bigger one?")
    page.get_by_role("button", name="Comment").click()
    expect(page.locator(".timeline")).to_contain_text("Is this the bigger one?")
    page.get_by_text("Other ways").click()
    page.get_by_role("button", name="Save only").click()
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert scenario.fields(2)["path"] == "/ashford-surrey/"

    page.get_by_label("Reason").fill("Too soon.")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("The edit is undone.")).to_be_visible()
    expect(page.get_by_label("URL path", exact=True)).to_have_value("/ashford/")


def test_a_long_step_shows_its_progress_and_can_be_paused(scenario, mendery, visit, editor):
    scenario.apply(steps=with_step("act"))
    scenario.add(town(1, act="wait"))
    mendery.up()
    page = visit(editor, scenario.job(1).get_absolute_url())
    expect(page.get_by_text("Half way")).to_be_visible()
    assert page.get_by_role("progressbar").evaluate("bar => bar.value") == 0.5

    page.get_by_text("Edit, pause or abandon it").click()
    page.get_by_label("Reason").fill("Not today.")
    page.get_by_text("Other ways").click()
    page.get_by_role("button", name="Pause Stop it").click()
    expect(page.get_by_text("The step that was under way is finishing.")).to_be_visible()
    (scenario.home / "go").touch()

    expect(page.get_by_role("button", name="Resume from Final check")).to_be_visible()
    assert scenario.job(1).page.visibility == "draft"


def test_typed_text_survives_a_claim_that_comes_too_late(scenario, visit, editor, colleague):
    job = scenario.conflict()
    page = visit(editor, job.get_absolute_url())
    type_a_fix(page, "/kept/")
    claim(colleague, job)
    page.get_by_role("button", name="Claim").click()

    expect(page.get_by_role("alert")).to_contain_text("colleague has claimed this job")
    expect(page.get_by_label("URL path", exact=True)).to_have_value("/kept/")
