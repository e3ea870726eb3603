"""How a batch widens, stops, and is steered."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from jobs.accounts.models import User
from jobs.engine.worker_loop import WorkerLoop
from jobs.errors import Conflict, NotAllowed
from jobs.models import Batch, BatchItem, Job, Override, State
from jobs.sdk import StepError
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.batches import running
from repair.batches.preview import preview_batch, preview_undo
from repair.batches.running import advance_batches, forget_previews
from repair.batches.steer import cancel_batch, pause_batch, resume_batch, start_batch
from tests.support.batches import checked, counts, fresh, previewed, reasons, started
from tests.support.pages import text_of
from tests.support.scenario import town, with_step
from tests.support.threads import at_once

WHY = {"reason": "Because."}
FILL_IN = {"field": "region", "value": "Kent"}
REFUSED = StepError("content_refused", "No.")


@pytest.fixture(autouse=True)
def _a_pass_does_all_that_it_may(monkeypatch):
    monkeypatch.setattr(running, "SECONDS_PER_PASS", 600)


def stick(scenario, number, **pipeline):
    scenario.apply(steps=["draft", "validate", "scripted"], **pipeline)
    scenario.run(*(town(key, region="") for key in range(number)))


def one_round():
    """A pass, and then the jobs that it let go. Says how many those were."""
    advance_batches()
    let_go = Job.objects.filter(state=State.QUEUED).count()
    with WorkerLoop() as loop:
        loop.run_due(600)
    return let_go


def test_it_tries_five_jobs_and_then_widens_with_its_successes(scenario, editor):
    stick(scenario, 23)
    batch = started(editor, "edit", **FILL_IN)

    assert [one_round() for _ in range(5)] == [5, 5, 10, 3, 0]
    assert (fresh(batch).state, counts(batch)) == ("finished", {"succeeded": 23})


def test_a_bad_fix_stops_after_the_first_few_and_a_resume_tries_a_few_again(
    scenario, editor, script
):
    stick(scenario, 12)
    script += [REFUSED] * 5
    batch = started(editor, "edit", **FILL_IN)
    scenario.run()

    assert fresh(batch).state == "stopped"
    assert fresh(batch).halted_because.startswith("5 of the last 5 jobs failed, although")
    assert (counts(batch), Override.objects.count()) == ({"failed": 5, "would_pass": 7}, 5)
    assert batch.events.latest("id").action == "batch_stopped"

    resume_batch(editor, batch, **WHY)
    assert [one_round() for _ in range(3)] == [5, 2, 0]
    assert counts(batch) == {"failed": 5, "succeeded": 7}


def test_a_fix_that_was_known_to_be_bad_stops_too_but_only_once(scenario, editor):
    stick(scenario, 12)
    batch = started(editor, "edit", field="name", value="Rye")
    scenario.run()
    assert fresh(batch).halted_because.startswith("Most of its jobs were expected to fail")

    resume_batch(editor, batch, **WHY)
    scenario.run()
    assert counts(batch) == {"failed_as_expected": 12}


def test_an_undo_does_not_stop_on_the_failures_that_it_brings_back(scenario, editor):
    scenario.run(*(town(key, region="") for key in range(7)))
    batch = started(editor, "edit", **FILL_IN)
    scenario.run()
    undo = start_batch(editor, checked(preview_undo(editor, fresh(batch), **WHY)))
    scenario.run()

    assert counts(undo) == {"failed_as_expected": 7}


def test_it_says_what_it_waits_for(scenario, editor, script, as_):
    stick(scenario, 1)
    script.append(StepError("timeout", "Slow."))
    batch = started(editor, "edit", **FILL_IN)
    scenario.run()

    assert "which will be tried again in" in text_of(as_(editor).get(batch.get_absolute_url()))


def test_one_surprise_stops_nothing_but_a_run_of_them_does(scenario, editor, script):
    stick(scenario, 24)
    script += [REFUSED, *[None] * 9, *[REFUSED] * 14]
    batch = started(editor, "edit", **FILL_IN)

    assert [one_round() for _ in range(4)] == [5, 5, 9, 0]
    assert counts(batch) == {"succeeded": 9, "failed": 10, "would_pass": 5}


def test_reaching_a_gate_is_a_success(scenario, editor):
    stick(scenario, 6, gates=["source"])
    batch = started(editor, "edit", **FILL_IN)
    scenario.run()

    assert counts(batch) == {"succeeded": 6}
    assert set(reasons(batch).values()) == {"It waits for a review."}


def test_the_report_tells_how_the_batchs_own_run_ended(scenario, editor, colleague, script):
    stick(scenario, 3)
    script.append(REFUSED)
    batch = started(editor, "edit", **FILL_IN)
    advance_batches()
    pause(colleague, scenario.job(2), **WHY)
    with WorkerLoop() as loop:
        loop.run_due(600)
        loop.run_job(repair(colleague, scenario.job(0), **WHY).pk)
    advance_batches()

    assert scenario.job(0).state == State.COMPLETED
    assert counts(batch) == {"failed": 1, "succeeded": 1, "interrupted": 1}
    assert reasons(batch)["2"] == "colleague paused the job in mid-run."


def test_pausing_and_cancelling_leave_the_rest_untouched_and_still_count_those_begun(
    scenario, editor, lead
):
    stick(scenario, 12)
    batch = started(editor, "edit", **FILL_IN)
    advance_batches()
    pause_batch(lead, batch, **WHY)
    scenario.run()
    assert counts(batch) == {"succeeded": 5, "would_pass": 7}

    resume_batch(editor, batch, **WHY)
    advance_batches()
    cancel_batch(editor, batch, **WHY)
    scenario.run()
    assert (fresh(batch).state, counts(batch)) == ("cancelled", {"succeeded": 10, "would_pass": 2})
    assert Override.objects.count() == 10


def test_only_its_author_starts_a_batch_and_only_once(scenario, editor, colleague, lead):
    stick(scenario, 1)
    batch = previewed(editor, "rerun")

    for other in (colleague, lead):
        with pytest.raises(NotAllowed, match="Only editor"):
            start_batch(other, batch)
    start_batch(editor, batch)
    with pytest.raises(Conflict, match="This batch is running"):
        start_batch(editor, batch)
    with pytest.raises(NotAllowed, match="or a lead"):
        pause_batch(colleague, batch, **WHY)


def test_a_batch_stops_when_its_author_loses_the_right(scenario, editor):
    stick(scenario, 2)
    batch = started(editor, "abandon")
    User.objects.update(is_active=False)
    scenario.run()

    assert fresh(batch).halted_because == "editor may no longer change jobs."
    assert counts(batch) == {"would_pass": 2}


def test_a_batch_can_start_before_its_preview_has_ended(scenario, editor, monkeypatch):
    monkeypatch.setattr("repair.batches.preview.FIRST_LOOK_SECONDS", 0)
    stick(scenario, 7)
    batch = preview_batch(editor, "edit", arguments=FILL_IN, selection={}, **WHY)
    assert counts(batch) == {"would_pass": 1, "unchecked": 6}

    start_batch(editor, batch)
    scenario.run()
    assert counts(batch) == {"succeeded": 7}


def test_so_many_a_day(scenario, editor):
    stick(scenario, 7)
    batch = start_batch(editor, previewed(editor, "edit", **FILL_IN), per_day=3)

    done = []
    for hours in (0, 23, 2, 25):
        batch.items.update(applied_at=F("applied_at") - timedelta(hours=hours))
        scenario.run()
        done.append(counts(batch)["succeeded"])
    assert done == [3, 3, 6, 7]


def test_previews_that_were_discarded_or_left_are_forgotten(scenario, editor):
    stick(scenario, 2)
    cancel_batch(editor, previewed(editor, "rerun"))
    left, begun = previewed(editor, "rerun"), started(editor, "pause")
    Batch.objects.update(created_at=timezone.now() - timedelta(days=8))
    recent = previewed(editor, "rerun")
    while forget_previews():
        pass

    assert left not in Batch.objects.all()
    assert set(Batch.objects.all()) == {begun, recent}
    assert BatchItem.objects.count() == 4


def test_two_batches_a_single_rerun_and_two_schedulers_run_each_job_once(
    committed, scenario, editor, colleague, script
):
    scenario.apply(steps=with_step("scripted"))
    script += [REFUSED] * 8
    scenario.run(*map(town, range(8)))
    batches, single = [started(actor, "rerun") for actor in (editor, colleague)], scenario.job(0)

    def rerun_one():
        return repair(editor, single, version=single.version, **WHY)

    *passes, alone = at_once(advance_batches, advance_batches, rerun_one)
    scenario.run()

    assert all(isinstance(count, int) for count in passes)
    assert set(Job.objects.values_list("state", "run")) == {(State.COMPLETED, 2)}
    assert all(scenario.steps_run(key).count("publish") == 1 for key in range(8))
    by_batches = sum(counts(batch).get("succeeded", 0) for batch in batches)
    assert by_batches == (8 if isinstance(alone, Conflict) else 7)
