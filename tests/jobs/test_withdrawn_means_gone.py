"""A screen says that readers cannot see a page only when that is so."""

import re

import pytest
from django.utils import timezone

from jobs.models import Page, State
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.repair import repair
from repair.actions.revise import revise
from tests.support.lost_work import lost_in_a_restore
from tests.support.pages import text_of
from tests.support.scenario import town
from tests.support.web import html

WHY = {"reason": "Because."}
GONE = "Readers cannot see it."
MARK = re.compile(r'<meta name="mendery" content="(.*?)">')
FORMATTED = [
    r'<meta name="mendery" content="\1" />',
    r"<meta content='\1' name=mendery>",
    '<META\n  NAME="mendery"\n  CONTENT="\\1"\n/>',
]


def rewrite_the_mark(scenario, path, to):
    (scenario.folder / path.strip("/") / "index.html").write_text(MARK.sub(to, scenario.html(path)))


@pytest.fixture
def screen(scenario, as_, editor):
    return lambda: text_of(as_(editor).get(scenario.page(1).get_absolute_url()))


@pytest.mark.parametrize("mark", FORMATTED)
def test_a_page_that_a_formatter_has_rewritten_is_still_ours(scenario, editor, screen, mark):
    job = scenario.run(town(1, aliases="/old/"), town(2))
    for path in ("/town-1/", "/old/", "/town-2/"):
        rewrite_the_mark(scenario, path, mark)
    withdraw(editor, scenario.job(1), **WHY)
    unlist(editor, job, **WHY)
    scenario.run()

    assert [file.parent.name for file in scenario.folder.rglob("*.html")] == ["town-2"]
    assert ("noindex" in scenario.html("/town-2/"), GONE in screen()) == (True, True)


def test_a_file_that_only_quotes_the_mark_is_not_ours(scenario):
    scenario.run(town(1))
    quoted = f"<textarea>{MARK.search(scenario.html('/town-1/'))[0]}</textarea>"
    (scenario.folder / "town-1/index.html").write_text(quoted)

    assert scenario.run(town(1, region="Fife")).code == "cms_conflict"


@pytest.mark.parametrize("moved", [False, True])
def test_a_page_whose_file_has_lost_its_mark_is_not_called_withdrawn(
    scenario, editor, screen, moved
):
    job = scenario.run(town(1))
    rewrite_the_mark(scenario, "/town-1/", "")
    if moved:
        repair(editor, revise(editor, job, **WHY), values={"path": "/new/"}, **WHY)
        scenario.run()
        assert "/town-1/" in scenario.job(1).attempts.get(step="publish").warnings[0]
    withdraw(editor, job, **WHY)
    scenario.run()
    assert (GONE in screen(), "has not been hidden yet" in screen()) == (False, True)

    (scenario.folder / "town-1/index.html").unlink()
    Page.objects.update(hide_at=timezone.now())
    scenario.run()
    assert (GONE in screen(), scenario.breaches()) == (True, [])


def test_a_withdrawn_page_that_is_back_in_the_folder_is_seen_and_can_be_withdrawn_again(
    scenario, editor, screen
):
    job = scenario.run(town(1))
    copy = scenario.html("/town-1/")
    withdraw(editor, job, **WHY)
    scenario.run()
    (scenario.folder / "town-1/index.html").write_text(copy)
    assert scenario.breaches() == [f"Withdrawn pages that atlas still shows, by id: {job.page_id}."]

    scenario.recheck()
    assert (GONE in screen(), "The site still shows it." in screen()) == (False, True)
    withdraw(editor, job, **WHY)
    scenario.run()
    assert (GONE in screen(), scenario.breaches()) == (True, [])


def test_a_site_that_confirms_a_withdrawal_and_still_serves_the_page(
    scenario, cms, web, editor, screen
):
    scenario.use_webhook(cms, base_url=web.url, read_back=True)
    web.pages["/town-1/"] = html("Town 1 is a town in Kent.")
    job = scenario.run(town(1))
    assert job.state == State.COMPLETED
    withdraw(editor, job, **WHY)
    scenario.run()
    assert (GONE in screen(), "The site still shows it." in screen()) == (False, True)
    assert scenario.breaches() == [f"Withdrawn pages that atlas still shows, by id: {job.page_id}."]

    web.pages["/town-1/"] = html("Nothing was found here.")
    scenario.recheck()
    assert (GONE in screen(), scenario.breaches()) == (True, [])


def test_a_first_write_that_the_site_never_answered_may_be_live(scenario, cms, screen):
    scenario.use_webhook(cms, idempotent=False)
    cms.faults, cms.tells_status = ["lose reply"], False
    scenario.run(town(1))

    assert (bool(cms.live("1")), GONE in screen()) == (True, False)


@pytest.mark.parametrize("old", ["<p>", "mendery"])
def test_a_rewritten_file_is_not_taken_for_a_withdrawal_after_a_restore(scenario, screen, old):
    scenario.run(town(1), town(2))
    with lost_in_a_restore():
        scenario.tamper("/town-1/", old, "<p >" if old == "<p>" else "generator")
    scenario.run()

    assert (scenario.page(1).visibility, GONE in screen()) == ("published", False)


def test_a_page_that_came_back_after_the_backup_is_not_called_hidden(scenario, editor, screen, as_):
    withdraw(editor, scenario.run(town(2), town(1)), **WHY)
    scenario.run()
    with lost_in_a_restore():
        restore(editor, scenario.job(1), **WHY)
        scenario.run()
    scenario.run()

    assert GONE not in screen() + text_of(as_(editor).get(scenario.job(1).get_absolute_url()))
