"""Undoing a batch that withdrew or unlisted pages brings back those, and no others."""

import pytest

from jobs.models import Batch, State
from repair.actions.abandon import abandon
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.batches.preview import preview_undo
from repair.batches.steer import start_batch
from repair.batches.undoing import CHANGED_SINCE, NOTHING_LEFT, can_be_undone
from tests.support.batches import EVERY_JOB, checked, counts, fresh, reasons, started, undone
from tests.support.scenario import town

WHY = {"reason": "Because."}
DEAL, RYE = town(1, "Deal"), town(2, "Rye")


def hidden(scenario, actor, action="withdraw"):
    batch = started(actor, action, EVERY_JOB)
    scenario.run()
    assert scenario.sitemap() == []
    return batch


@pytest.mark.parametrize("action", ["withdraw", "unlist"])
def test_the_report_offers_an_undo_that_brings_the_pages_back(scenario, as_, editor, action):
    scenario.run(DEAL, RYE, town(3, "Hythe"))
    withdraw(editor, scenario.job(3), **WHY)
    scenario.run()
    batch, client = hidden(scenario, editor, action), as_(editor)

    assert "Preview the undo" in client.get(batch.get_absolute_url()).text
    client.post(batch.get_absolute_url(), {"do": "undo"} | WHY)
    undo = checked(Batch.objects.latest("id"))
    assert (counts(undo), reasons(undo), scenario.sitemap()) == ({"would_pass": 2}, {}, [])
    [change] = undo.items.first().changes
    assert change["new"] == "published"
    start_batch(editor, undo)
    scenario.run()

    assert scenario.sitemap() == ["/deal/", "/rye/"]
    assert "noindex" not in scenario.html("/deal/")
    assert (counts(undo), can_be_undone(fresh(batch))) == ({"succeeded": 2}, False)


def test_what_someone_has_decided_since_stands(scenario, editor, colleague):
    scenario.run(DEAL, RYE)
    batch = hidden(scenario, editor, "unlist")
    withdraw(colleague, scenario.job(1), **WHY)
    restore(colleague, scenario.job(2), **WHY)
    scenario.run()

    undo = checked(preview_undo(editor, fresh(batch), **WHY))

    assert reasons(undo) == {"1": "The page has been withdrawn since.", "2": NOTHING_LEFT}


@pytest.mark.parametrize("then", ["it is confirmed", "it is on its way", "a restore is abandoned"])
def test_a_page_that_was_unlisted_comes_back_unlisted(scenario, editor, then):
    scenario.run(DEAL, RYE)
    unlist(editor, scenario.job(1), **WHY)
    if then != "it is on its way":
        scenario.run()
    if then == "a restore is abandoned":
        abandon(editor, restore(editor, scenario.job(1), **WHY), **WHY)
        scenario.run()

    undo = undone(scenario, editor, hidden(scenario, editor))

    assert (counts(undo), scenario.sitemap()) == ({"succeeded": 2}, ["/rye/"])
    assert "noindex" in scenario.html("/deal/")

    undone(scenario, editor, undo)
    assert {scenario.page(key).visibility for key in (1, 2)} == {"withdrawn"}


def test_an_unsent_edit_is_not_published_and_its_page_can_follow_later(scenario, editor, colleague):
    scenario.run(DEAL, RYE)
    batch = hidden(scenario, editor)
    job = revise(colleague, scenario.job(1), **WHY)
    job = repair(colleague, job, values={"body": "Unfinished."}, rerun=None, **WHY)

    assert "Work by colleague is open" in reasons(undone(scenario, editor, batch))["1"]
    assert (scenario.sitemap(), can_be_undone(fresh(batch))) == (["/rye/"], True)
    abandon(colleague, job, **WHY)
    undone(scenario, editor, batch)
    assert scenario.sitemap() == ["/deal/", "/rye/"]
    assert "Unfinished" not in scenario.html("/deal/")


def test_a_page_that_its_source_marks_as_not_public_stays_down(scenario, editor):
    scenario.run(DEAL | {"status": ""}, RYE | {"status": ""})
    scenario.run(DEAL | {"status": "draft"}, RYE | {"status": ""})

    undone(scenario, editor, hidden(scenario, editor))

    assert scenario.sitemap() == ["/rye/"]
    assert (scenario.job(1).state, scenario.job(1).code) == (
        State.NEEDS_MANUAL_REPAIR,
        "not_public",
    )


@pytest.mark.parametrize(
    ("action", "visibility"), [("withdraw", "withdrawn"), ("unlist", "unlisted")]
)
def test_pages_that_a_batch_restored_are_hidden_again_as_they_were(
    scenario, editor, colleague, action, visibility
):
    scenario.run(DEAL, RYE)
    hidden(scenario, editor, action)
    batch = started(editor, "restore", EVERY_JOB)
    scenario.run()
    repair(colleague, revise(colleague, scenario.job(2), **WHY), values={"body": "New."}, **WHY)
    scenario.run()

    undo = undone(scenario, editor, batch)

    assert (scenario.sitemap(), scenario.page(1).visibility) == (["/rye/"], visibility)
    assert (counts(undo), reasons(undo)["2"]) == ({"succeeded": 1, "skipped": 1}, CHANGED_SINCE)
    assert "stays live" not in reasons(undo).get("1", "")


def test_the_report_of_a_restore_says_how_links_to_the_pages_come_back(scenario, editor):
    scenario.apply(links={"related": 1, "by": "region"})
    scenario.run(DEAL, RYE)

    undo = undone(scenario, editor, hidden(scenario, editor))

    assert "only after “Refresh the links”" in reasons(undo)["1"]


def test_batches_can_be_undone_in_reverse_order(scenario, editor):
    scenario.run(DEAL)
    batches = [hidden(scenario, editor, "unlist"), hidden(scenario, editor, "withdraw")]

    for batch in reversed(batches):
        undone(scenario, editor, batch)

    assert (scenario.sitemap(), "noindex" in scenario.html("/deal/")) == (["/deal/"], False)
