"""What people do while a worker is inside a step."""

import pytest

from jobs.engine import leases
from jobs.models import Lease, Scope, State
from jobs.sdk import StepError
from repair.actions.abandon import abandon
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.resume import resume
from tests.support.scenario import town, with_step


@pytest.fixture
def during(scenario, script):
    """Run job 1, and do something to it in the last step before it is published."""
    scenario.apply(steps=with_step("scripted", before="publish"))

    def during(action):
        script.append(lambda context: action(scenario.job(1)) and None)
        return scenario.run(town(1, "Deal"))

    return during


def test_a_pause_lets_the_step_finish_and_starts_no_other(scenario, during, editor):
    job = during(lambda job: pause(editor, job, reason="Wait."))
    assert (job.state, job.step, job.page.visibility) == (State.PAUSED, "publish", "draft")
    assert not Lease.objects.exists()

    resume(editor, job, reason="Go.")
    scenario.run()
    assert (scenario.job(1).state, scenario.steps_run(1).count("scripted")) == (State.COMPLETED, 1)


def test_a_job_that_is_resumed_in_the_same_step_gets_no_second_worker(scenario, during, editor):
    def pause_and_resume(job):
        resume(editor, pause(editor, job, reason="Wait."), reason="Go.")
        assert leases.take("second") is None

    assert during(pause_and_resume).state == State.COMPLETED
    assert (scenario.codes(1), scenario.steps_run(1).count("scripted")) == ([], 1)


def test_an_abandoned_job_publishes_nothing_and_frees_its_url(scenario, during, editor):
    job = during(lambda job: abandon(editor, job, reason="No."))

    assert (job.state, job.attempts.latest("id").outcome) == (State.ABANDONED, "succeeded")
    assert not scenario.folder.exists()
    assert scenario.run(town(2, "Deal")).state == State.COMPLETED


def test_a_pages_next_job_waits_for_the_last_step_of_the_one_before(scenario, during, editor):
    def abandon_and_reimport(job):
        abandon(editor, job, reason="No.")
        scenario.add(town(1, "Walmer", "Essex"))
        assert leases.take("second") is None

    assert during(abandon_and_reimport).state == State.COMPLETED
    assert not scenario.job(1).page.jobs.filter(failures__isnull=False).exists()


@pytest.mark.parametrize("rerun", [None, Scope.ONWARD])
def test_an_edit_is_checked_and_only_the_edited_page_is_published(scenario, during, editor, rerun):
    job = during(lambda job: repair(editor, job, values={"title": "Mine"}, rerun=rerun, reason="x"))

    assert (job.state, job.page.title) == (State.COMPLETED, "Mine")
    assert [scenario.steps_run(1).count(step) for step in ("validate", "publish")] == [2, 1]
    assert "<title>Mine</title>" in scenario.html("/deal/")


def test_a_check_that_is_added_in_mid_job_applies_before_publishing(scenario, during):
    steps = with_step("scripted", before="publish")
    job = during(lambda job: scenario.apply(steps=steps, limits={"title": {"max": 2}}))

    assert (job.failure.code, job.page.visibility) == ("too_long", "draft")


def test_a_failure_on_fields_that_were_fixed_meanwhile_does_not_stop_the_job(
    scenario, during, editor
):
    def fix_then_fail(job):
        repair(editor, job, values={"name": "Dover"}, rerun=None, reason="Fixed.")
        raise StepError("invalid_field", "The old name is wrong.")

    assert (during(fix_then_fail).state, scenario.codes(1)) == (State.COMPLETED, ["invalid_field"])


def test_a_quick_step_reserves_nothing_for_a_job_that_was_just_abandoned(
    scenario, editor, monkeypatch
):
    from jobs.content import indexing

    text_key = indexing.text_key

    def abandon_first(*arguments):
        abandon(editor, scenario.job(1), reason="No.")
        return text_key(*arguments)

    monkeypatch.setattr(indexing, "text_key", abandon_first)
    job = scenario.run(town(1))

    assert job.attempts.latest("id").outcome == "interrupted"
    assert not job.page.reservations.exists()
