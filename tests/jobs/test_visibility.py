"""Unlisting, withdrawing, restoring and rolling back."""

import pytest
from django.utils import timezone

from jobs.errors import Refusal
from jobs.models import Page, State
from jobs.publishing import hiding
from jobs.publishing.hiding import hide_pages
from repair.actions.abandon import abandon
from repair.actions.claim import claim
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.roll_back import roll_back
from repair.batches import running
from tests.support.batches import counts, started
from tests.support.pages import parse, text_of
from tests.support.scenario import town, with_step

WHY = {"reason": "Because."}
PAGES = {"list": "pages"}


def test_an_unlisted_page_stays_so_through_an_import_until_it_is_restored(scenario, editor):
    job = scenario.run(town(1), town(2))
    unlist(editor, job, **WHY)
    assert scenario.page(2).visibility == "published"  # The site has not confirmed it yet.
    scenario.run(town(2, region="Fife"))

    assert (scenario.page(2).visibility, scenario.sitemap()) == ("unlisted", ["/town-1/"])
    assert all(text in scenario.html("/town-2/") for text in ("noindex", "Fife"))
    restore(editor, job, **WHY)
    scenario.run()
    assert (scenario.sitemap(), scenario.breaches()) == (["/town-1/", "/town-2/"], [])


def test_a_withdrawn_page_leaves_with_its_redirects_and_keeps_its_url(scenario, editor):
    job = scenario.run(town(1, aliases="/old/"))
    withdraw(editor, job, **WHY)
    scenario.run()
    assert scenario.run(town(1, region="Fife", aliases="/old/")).state == State.COMPLETED

    assert (scenario.page(1).visibility, list(scenario.folder.rglob("*.html"))) == ("withdrawn", [])
    assert scenario.run(town(2, "Town 1", "Avon")).failure.code == "url_conflict"
    restore(editor, job, **WHY)
    scenario.run()
    assert "Fife" in scenario.html("/town-1/")
    assert "/town-1/" in scenario.html("/old/")
    assert scenario.breaches() == []


@pytest.mark.parametrize("gates", [["source"], ["approval"]])
def test_unlisting_goes_ahead_of_an_open_job_and_takes_none_of_its_work_along(
    scenario, editor, colleague, reviewer, gates
):
    scenario.apply(gates=gates)
    scenario.add(town(1))
    scenario.approve_everything(1, reviewer)
    waiting = claim(colleague, scenario.run(town(1, region="Unapproved")))

    unlist(editor, waiting, **WHY)
    scenario.run()
    assert (scenario.job(1).state, scenario.page(1).visibility) == ("awaiting_review", "unlisted")
    assert "Unapproved" not in scenario.html("/town-1/")

    job = scenario.approve_everything(1, reviewer)
    assert (job.state, job.page.visibility) == ("completed", "unlisted")
    assert job.page.live_revision == job.page.last_revision
    assert "Unapproved" in scenario.html("/town-1/")


def test_a_page_that_is_withdrawn_in_mid_run_does_not_come_back(scenario, editor, script):
    scenario.apply(steps=with_step("scripted", before="publish"))
    job = scenario.run(town(1))
    script.append(lambda context: withdraw(editor, job, **WHY) and None)

    job = scenario.run(town(1, "Renamed"))
    assert (job.state, job.page.visibility, job.page.hide_at) == ("completed", "withdrawn", None)
    assert list(scenario.folder.rglob("*.html")) == []


@pytest.mark.parametrize("fault", [(401,), "lose reply", "drop"])
def test_a_site_that_fails_to_hide_a_page_shows_it_and_is_asked_again(
    scenario, cms, editor, as_, fault
):
    scenario.use_webhook(cms)
    job = scenario.run(town(1))
    cms.faults.append(fault)
    withdraw(editor, job, **WHY)
    scenario.run()
    assert scenario.page(1).visibility == "published"
    assert "Town 1 has not been hidden yet." in text_of(as_(editor).get("/"))

    Page.objects.update(hide_at=timezone.now())
    hide_pages()
    assert (scenario.page(1).visibility, scenario.page(1).hide_at) == ("withdrawn", None)
    assert (set(cms.live("1")), cms.writes.total()) == (
        {"page", "key", "revision", "path", "url"},
        2,
    )


def test_a_restore_that_is_abandoned_leaves_the_page_withdrawn(scenario, editor):
    withdraw(editor, scenario.run(town(1)), **WHY)
    scenario.run()
    abandon(editor, restore(editor, scenario.job(1), **WHY), reason="Leave it down.")

    assert scenario.run(town(1, region="Fife")).page.visibility == "withdrawn"
    assert list(scenario.folder.rglob("*.html")) == []


def test_a_rollback_is_an_ordinary_job_that_no_import_undoes(scenario, editor):
    for region in ("Kent", "Fife", "Avon"):
        job = scenario.run(town(1, region=region, tags=region))

    roll_back(editor, job, revision=1, **WHY)
    scenario.run()
    assert "Avon" not in scenario.html("/town-1/")
    assert scenario.page(1).live_revision == 4
    scenario.run(town(1, region="Essex", tags="Essex"))
    assert "Essex" not in scenario.html("/town-1/")


def test_what_cannot_be_hidden_or_rolled_back_is_refused(scenario, editor):
    live, stuck = scenario.run(town(1)), scenario.run(town(2, region=""))

    for action, job, why in [
        (withdraw, stuck, "not live"),
        (restore, live, "Nobody has unlisted"),
        (roll_back, live, "never been live with other content"),
    ]:
        with pytest.raises(Refusal, match=why):
            action(editor, job, **WHY)
    withdraw(editor, live, **WHY)
    with pytest.raises(Refusal, match="withdrawn already"):
        unlist(editor, live, **WHY)


def test_each_can_be_done_in_a_batch(scenario, editor):
    scenario.run(town(1), town(2), town(3, region=""))
    scenario.run(town(1, region="Fife"), town(2, region="Fife"))

    seen = []
    for action in ("roll_back", "unlist", "withdraw", "restore"):
        batch = started(editor, action, PAGES)
        scenario.run()
        assert counts(batch) == {"succeeded": 2, "skipped": 1}
        seen.append({scenario.page(key).visibility for key in (1, 2)})
    assert seen == [{"published"}, {"unlisted"}, {"withdrawn"}, {"published"}]
    assert "in Kent" in scenario.html("/town-2/")


def test_a_batch_counts_a_page_as_hidden_only_once_the_site_says_so(
    scenario, cms, editor, monkeypatch
):
    for paced in (running, hiding):  # Or a slow machine stops the batch part of the way through.
        monkeypatch.setattr(paced, "SECONDS_PER_PASS", 600)
    scenario.use_webhook(cms)
    scenario.run(*map(town, range(7)))
    cms.outage = (401,)
    batch = started(editor, "withdraw", PAGES)
    scenario.run()

    assert counts(batch)["failed"] == 5
    assert "succeeded" not in counts(batch)


def test_the_pages_screen_answers_for_each_page(scenario, editor, as_):
    scenario.run(town(1), town(2, canonical="/town-1/"), town(3))
    scenario.run(town(3, region=""))
    client, page = as_(editor), scenario.page(1).get_absolute_url()

    def answers():
        rows = parse(client.get("/pages/")).css(".row")
        return [[node.text() for node in row.css("dd, .pill")] for row in rows]

    assert answers() == [
        ["Yes", "Yes", "Itself", "Needs a fix", "Written to the folder"],
        ["No", "No", "https://atlas.example/town-1/", "None", "Written to the folder, unlisted"],
        ["Yes", "Yes", "Itself", "None", "Written to the folder"],
    ]
    assert client.post(page, {"do": "withdraw", "reason": ""}).status_code == 422
    client.post(page, {"do": "withdraw", "reason": "Legal."})
    assert answers()[2][-1] == "Being hidden"
    scenario.run()
    assert "Withdrawn by editor just now: Legal." in text_of(client.get(page))
