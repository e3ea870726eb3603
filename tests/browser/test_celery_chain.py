"""An editor repairs the example project's chain. What counts is its row, and the page it writes."""

import pytest
from playwright.sync_api import expect

from jobs.models import Job, State
from tests.support.servers import Redis
from tests.support.team import Newsroom
from tests.support.waiting import until


@pytest.fixture
def team(mendery):
    with Redis() as redis:
        mendery.up()
        team = Newsroom(mendery, mendery.web(), redis)
        team.worker()
        yield team
        assert team.waiting("refused") == []


def rerun(page, button):
    page.get_by_label("Reason").first.fill("Because.")
    if button.startswith(("Run", "Re-run the whole")):
        page.get_by_text("Other ways").click()
    page.get_by_role("button", name=button).click()


def test_each_scope_does_what_the_screen_said_and_the_row_is_edited(team, visit, editor):
    team.write("Lisbon", "--section=tavel", "--byline=", "--notes=Go.")
    page = visit(editor, until(Job.objects.first).get_absolute_url())
    headline, section = page.locator("#headline"), page.get_by_role("textbox", name="Section")
    expect(page.locator(".strip li")).to_have_text(
        ["Draft done", "Enrich failed", "Publish to come"]
    )
    expect(page.locator(".plan li")).to_have_text(["Enrich", "Publish"])

    section.fill("no such")
    rerun(page, "Save and re-run from Enrich")
    expect(page.locator(".field", has=section)).to_contain_text("Enter a valid “slug”")
    expect(section).to_have_value("no such")

    team.sql("UPDATE newsroom_article SET title = 'Lisbon by tram'")
    section.fill("travel")
    rerun(page, "Save and re-run from Enrich")
    expect(headline).to_contain_text("This was changed in Article 1")
    expect(page.get_by_label("Title")).to_have_value("Lisbon by tram")
    assert (team.sql("SELECT section FROM newsroom_article"), team.runs()) == (
        [("tavel",)],
        (1, 1, 0),
    )

    rerun(page, "Run Enrich alone")
    expect(headline).to_have_text("Stopped before Publish.")
    assert (team.sql("SELECT section FROM newsroom_article"), team.runs()) == (
        [("travel",)],
        (1, 2, 0),
    )

    team.sql("UPDATE newsroom_article SET section = 'food'")
    rerun(page, "Resume Publish")
    expect(headline).to_have_text("An article needs a byline.")
    assert (team.runs(), team.page(1)) == ((1, 2, 1), None)

    page.get_by_role("textbox", name="Byline").fill("the <food> desk")
    page.get_by_label("Notes").fill("Eat late.\nSleep in.")
    rerun(page, "Re-run the whole job")
    expect(headline).to_have_text("Every task has passed.")
    assert team.runs() == (2, 3, 2)
    for text in [
        "Lisbon by tram",
        "By the &lt;food&gt; desk",
        "<p>Sleep in.</p>",
        "Recipes are tested",
    ]:
        assert text in team.page(1)


def test_fifty_failures_are_cured_by_one_batch(team, visit, editor):
    team.write(*(f"Town {number}" for number in range(50)), "--section=tavel")
    until(lambda: Job.objects.count() == 50, "fifty failures")

    page = visit(editor)
    page.get_by_role("link", name="Causes").click()
    page.get_by_role("link", name="Fix together: 50 ").click()
    page.get_by_label("New value").fill("travel")
    page.get_by_label("Reason").fill("A typo in the brief.")
    page.get_by_role("button", name="Preview on 50 jobs").click()
    expect(page.get_by_role("heading", name="50 would run.")).to_be_visible()
    page.get_by_role("button", name="Start on 50 jobs").click()

    expect(page.get_by_role("heading", name="50 succeeded.")).to_be_visible()
    assert all("the travel desk every Friday" in team.page(pk) for pk in range(1, 51))
    assert team.runs() == (50, 100, 50)
    assert Job.objects.filter(state=State.COMPLETED).count() == 50
