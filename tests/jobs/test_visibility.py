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
from tests.support.world import town, with_step

pytestmark = pytest.mark.either_database

WHY = {"reason": "Because."}
PAGES = {"list": "pages"}


def test_an_unlisted_page_stays_so_through_an_import_until_it_is_restored(world, editor):
    job = world.run(town(1), town(2))
    unlist(editor, job, **WHY)
    assert world.page(2).visibility == "published"  # The site has not confirmed it yet.
    world.run(town(2, region="Fife"))

    assert (world.page(2).visibility, world.sitemap()) == ("unlisted", ["/town-1/"])
    assert all(text in world.html("/town-2/") for text in ("noindex", "Fife"))
    restore(editor, job, **WHY)
    world.run()
    assert (world.sitemap(), world.breaches()) == (["/town-1/", "/town-2/"], [])


def test_a_withdrawn_page_leaves_with_its_redirects_and_keeps_its_url(world, editor):
    job = world.run(town(1, aliases="/old/"))
    withdraw(editor, job, **WHY)
    world.run()
    assert world.run(town(1, region="Fife", aliases="/old/")).state == State.COMPLETED

    assert (world.page(1).visibility, list(world.folder.rglob("*.html"))) == ("withdrawn", [])
    assert world.run(town(2, "Town 1", "Avon")).failure.code == "url_conflict"
    restore(editor, job, **WHY)
    world.run()
    assert "Fife" in world.html("/town-1/")
    assert "/town-1/" in world.html("/old/")
    assert world.breaches() == []


@pytest.mark.parametrize("gates", [["source"], ["approval"]])
def test_unlisting_goes_ahead_of_an_open_job_and_takes_none_of_its_work_along(
    world, editor, colleague, reviewer, gates
):
    world.apply(gates=gates)
    world.add(town(1))
    world.approve_everything(1, reviewer)
    waiting = claim(colleague, world.run(town(1, region="Unapproved")))

    unlist(editor, waiting, **WHY)
    world.run()
    assert (world.job(1).state, world.page(1).visibility) == ("awaiting_review", "unlisted")
    assert "Unapproved" not in world.html("/town-1/")

    job = world.approve_everything(1, reviewer)
    assert (job.state, job.page.visibility) == ("completed", "unlisted")
    assert job.page.live_revision == job.page.last_revision
    assert "Unapproved" in world.html("/town-1/")


def test_a_page_that_is_withdrawn_in_mid_run_does_not_come_back(world, editor, script):
    world.apply(steps=with_step("scripted", before="publish"))
    job = world.run(town(1))
    script.append(lambda context: withdraw(editor, job, **WHY) and None)

    job = world.run(town(1, "Renamed"))
    assert (job.state, job.page.visibility, job.page.hide_at) == ("completed", "withdrawn", None)
    assert list(world.folder.rglob("*.html")) == []


@pytest.mark.parametrize("fault", [(401,), "lose reply", "drop"])
def test_a_site_that_fails_to_hide_a_page_shows_it_and_is_asked_again(
    world, cms, editor, as_, fault
):
    world.use_webhook(cms)
    job = world.run(town(1))
    cms.faults.append(fault)
    withdraw(editor, job, **WHY)
    world.run()
    assert world.page(1).visibility == "published"
    assert "Town 1 has not been hidden yet." in text_of(as_(editor).get("/"))

    Page.objects.update(hide_at=timezone.now())
    hide_pages()
    assert (world.page(1).visibility, world.page(1).hide_at) == ("withdrawn", None)
    assert (set(cms.live("1")), cms.writes.total()) == (
        {"page", "key", "revision", "path", "url"},
        2,
    )


def test_a_restore_that_is_abandoned_leaves_the_page_withdrawn(world, editor):
    withdraw(editor, world.run(town(1)), **WHY)
    restore(editor, world.run(town(1, region="")), **WHY)
    world.run()
    abandon(editor, world.job(1), reason="Leave it down.")

    assert world.run(town(1)).page.visibility == "withdrawn"


def test_a_rollback_is_an_ordinary_job_that_no_import_undoes(world, editor):
    for region in ("Kent", "Fife", "Avon"):
        job = world.run(town(1, region=region, tags=region))

    roll_back(editor, job, revision=1, **WHY)
    world.run()
    assert "Avon" not in world.html("/town-1/")
    assert world.page(1).live_revision == 4
    world.run(town(1, region="Essex", tags="Essex"))
    assert "Essex" not in world.html("/town-1/")


def test_what_cannot_be_hidden_or_rolled_back_is_refused(world, editor):
    live, stuck = world.run(town(1)), world.run(town(2, region=""))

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


def test_each_can_be_done_in_a_batch(world, editor):
    world.run(town(1), town(2), town(3, region=""))
    world.run(town(1, region="Fife"), town(2, region="Fife"))

    seen = []
    for action in ("roll_back", "unlist", "withdraw", "restore"):
        batch = started(editor, action, PAGES)
        world.run()
        assert counts(batch) == {"succeeded": 2, "skipped": 1}
        seen.append({world.page(key).visibility for key in (1, 2)})
    assert seen == [{"published"}, {"unlisted"}, {"withdrawn"}, {"published"}]
    assert "in Kent" in world.html("/town-2/")


def test_a_batch_counts_a_page_as_hidden_only_once_the_site_says_so(
    world, cms, editor, monkeypatch
):
    for paced in (running, hiding):  # Or a slow machine stops the batch part of the way through.
        monkeypatch.setattr(paced, "SECONDS_PER_PASS", 600)
    world.use_webhook(cms)
    world.run(*map(town, range(7)))
    cms.outage = (401,)
    batch = started(editor, "withdraw", PAGES)
    world.run()

    assert counts(batch)["failed"] == 5
    assert "succeeded" not in counts(batch)


def test_the_pages_screen_answers_for_each_page(world, editor, as_):
    world.run(town(1), town(2, canonical="/town-1/"), town(3))
    world.run(town(3, region=""))
    client, page = as_(editor), world.page(1).get_absolute_url()

    def answers():
        rows = parse(client.get("/pages/")).css(".row")
        return [[node.text() for node in row.css("dd, .pill")] for row in rows]

    assert answers() == [
        ["Yes", "Yes", "Itself", "Needs a fix", "Live"],
        ["No", "No", "https://atlas.example/town-1/", "None", "Live, unlisted"],
        ["Yes", "Yes", "Itself", "None", "Live"],
    ]
    assert client.post(page, {"do": "withdraw", "reason": ""}).status_code == 422
    client.post(page, {"do": "withdraw", "reason": "Legal."})
    assert answers()[2][-1] == "Being hidden"
    world.run()
    assert "Withdrawn by editor just now: Legal." in text_of(client.get(page))
