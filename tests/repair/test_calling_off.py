"""A page that is on its way to the site stays off it when someone changes their mind."""

import pytest

from jobs.errors import Refusal
from jobs.models import Dependency, Job, State
from repair.actions.abandon import abandon
from repair.actions.claim import claim
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.hold import hold, release_hold
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.resume import resume
from repair.actions.revise import revise
from repair.batches.preview import preview_undo
from repair.batches.steer import cancel_batch, start_batch
from repair.batches.undoing import CALLED_OFF, PAUSED, can_be_undone
from tests.support.batches import (
    EVERY_JOB,
    checked,
    counts,
    fresh,
    previewed,
    reasons,
    started,
    undone,
)
from tests.support.pages import text_of
from tests.support.scenario import town

WHY = {"reason": "Because."}
HIDINGS = [(withdraw, "withdrawn"), (unlist, "unlisted")]


@pytest.fixture
def hidden_behind_a_gate(scenario, editor):
    def hide_by(action):
        scenario.run(town(1, "Deal"))
        action(editor, scenario.job(1), reason="A complaint.")
        scenario.run()
        scenario.apply(gates=["approval"])

    return hide_by


def restoring(scenario, editor):
    restore(editor, scenario.job(1), **WHY)
    scenario.run()
    assert scenario.job(1).state == State.AWAITING_REVIEW
    return scenario.job(1)


def outcome(scenario):
    scenario.run()
    assert scenario.breaches() == []
    return scenario.page(1).visibility, scenario.sitemap(), scenario.job(1).state


@pytest.mark.parametrize(("hide", "visibility"), HIDINGS)
def test_an_undo_calls_off_a_restore_that_waits_for_review(
    scenario, as_, editor, hidden_behind_a_gate, hide, visibility
):
    hidden_behind_a_gate(hide)
    batch = started(editor, "restore", EVERY_JOB)
    scenario.run()
    assert "Preview the undo" in as_(editor).get(batch.get_absolute_url()).text
    assert reasons(checked(preview_undo(editor, fresh(batch), **WHY))) == {"1": CALLED_OFF}

    undo = undone(scenario, editor, batch)

    assert outcome(scenario) == (visibility, [], State.ABANDONED)
    assert (counts(undo), can_be_undone(fresh(batch))) == ({"succeeded": 1}, False)
    assert reasons(undo) == {"1": CALLED_OFF}


@pytest.mark.parametrize(("hide", "visibility"), HIDINGS)
def test_hiding_it_again_calls_it_off_and_it_can_be_restored_later(
    scenario, as_, editor, colleague, reviewer, hidden_behind_a_gate, hide, visibility
):
    hidden_behind_a_gate(hide)
    job = restoring(scenario, editor)
    screen = as_(colleague).get(job.page.get_absolute_url()).text
    assert f">{hide.__name__.title()}</summary>" in screen
    assert (">Restore</summary>" in screen, "calls that off" in screen) == (False, True)

    hide(colleague, job, **WHY)
    assert outcome(scenario) == (visibility, [], State.ABANDONED)

    restoring(scenario, editor)
    scenario.approve_everything(1, reviewer)
    assert outcome(scenario) == ("published", ["/deal/"], State.COMPLETED)


@pytest.mark.parametrize("use", ["edited", "claimed"])
def test_a_job_that_someone_uses_goes_on_but_the_page_stays_down(
    scenario, editor, colleague, reviewer, hidden_behind_a_gate, use
):
    hidden_behind_a_gate(withdraw)
    job = restoring(scenario, editor)
    if use == "edited":
        repair(colleague, job, values={"body": "Better."}, **WHY)
    else:
        claim(colleague, job)

    withdraw(editor, scenario.job(1), **WHY)
    scenario.run()
    scenario.approve_everything(1, reviewer)

    assert outcome(scenario) == ("withdrawn", [], State.COMPLETED)
    assert not (scenario.folder / "deal/index.html").exists()


def test_unlisting_is_no_way_round_the_gate(scenario, editor, hidden_behind_a_gate):
    hidden_behind_a_gate(withdraw)

    with pytest.raises(Refusal, match="Withdraw it to call that off"):
        unlist(editor, restoring(scenario, editor), **WHY)


def test_the_reviewer_is_told_who_had_hidden_the_page_and_why(
    scenario, as_, editor, reviewer, hidden_behind_a_gate
):
    hidden_behind_a_gate(withdraw)

    said = text_of(as_(reviewer).get(f"/jobs/{restoring(scenario, editor).pk}/review/"))

    assert "Approving restores this page. It was withdrawn by editor" in said
    assert "(“A complaint.”). The restore was asked for by editor" in said


def test_an_undo_calls_off_a_restore_that_waits_out_a_hold(scenario, editor, engineer):
    scenario.run(town(1))
    withdraw(editor, scenario.job(1), **WHY)
    scenario.run()
    hold(engineer, Dependency.objects.get(), **WHY)
    batch = started(editor, "restore", EVERY_JOB)
    scenario.run()
    cancel_batch(editor, fresh(batch), **WHY)

    undone(scenario, editor, batch)
    release_hold(engineer, Dependency.objects.get(), **WHY)

    assert outcome(scenario) == ("withdrawn", [], State.ABANDONED)


def test_taking_back_pauses_the_jobs_that_have_not_published_yet(scenario, lead, reviewer):
    scenario.run(town(1), town(2))
    scenario.apply(gates=["approval"], templates={"title": "{{ name }}", "body": "New {{ id }}."})
    batch = started(lead, "roll_out", EVERY_JOB)
    scenario.run()
    assert can_be_undone(fresh(batch))

    undo = undone(scenario, lead, batch, take_back=True)

    assert (counts(undo), reasons(undo)) == ({"succeeded": 2}, {"1": PAUSED, "2": PAUSED})
    assert {job.state for job in Job.objects.open()} == {State.PAUSED}
    resume(lead, scenario.job(1), **WHY)
    scenario.run()
    assert scenario.job(1).state == State.AWAITING_REVIEW


def test_the_preview_of_a_withdrawal_says_that_it_calls_off_a_restore(
    scenario, editor, hidden_behind_a_gate
):
    hidden_behind_a_gate(withdraw)
    batch = previewed(editor, "withdraw", {"jobs": [restoring(scenario, editor).pk]})

    assert reasons(batch) == {"1": CALLED_OFF}


@pytest.mark.parametrize("is_edited", [False, True])
def test_an_approval_after_the_preview_does_not_defeat_the_undo_and_an_edit_is_said(
    scenario, as_, editor, colleague, reviewer, hidden_behind_a_gate, is_edited
):
    hidden_behind_a_gate(withdraw)
    batch = started(editor, "restore", EVERY_JOB)
    scenario.run()
    undo = checked(preview_undo(editor, fresh(batch), **WHY))
    if is_edited:
        repair(colleague, scenario.job(1), values={"body": "Better."}, **WHY)
        scenario.run()
    scenario.approve_everything(1, reviewer)
    assert scenario.sitemap() == ["/deal/"]

    start_batch(editor, undo)

    assert outcome(scenario)[0] == ("published" if is_edited else "withdrawn")
    report = text_of(as_(editor).get(undo.get_absolute_url()))
    assert ("undo that batch again" in report) is is_edited


def test_a_launched_page_that_stopped_does_not_go_live_with_the_next_import(scenario, lead):
    scenario.add(town(1), town(2, region=""))
    for key in (1, 2):
        pause(lead, scenario.job(key), **WHY)
    batch = started(lead, "resume", EVERY_JOB)
    scenario.run()
    assert scenario.job(2).in_repair

    undone(scenario, lead, batch, take_back=True)
    scenario.run(town(1), town(2))

    assert (scenario.sitemap(), scenario.job(2).state) == ([], State.PAUSED)


def test_a_restore_that_went_live_is_not_said_to_be_called_off(scenario, editor):
    withdraw(editor, scenario.run(town(1)), **WHY)
    scenario.run()
    batch = started(editor, "restore", EVERY_JOB)
    scenario.run()
    abandon(editor, revise(editor, scenario.job(1), **WHY), **WHY)

    undo = undone(scenario, editor, batch)

    assert (counts(undo), reasons(undo), scenario.sitemap()) == ({"succeeded": 1}, {}, [])
