"""The failure table of docs/failures.md, a row at a time."""

import time
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from jobs.engine.preview import preview
from jobs.engine.retry import Policy
from jobs.models import Job, Priority, State
from jobs.models.blob import unpack
from jobs.planning.plan import Plan
from jobs.sdk import StepError
from jobs.sdk.codes import CATALOGUE
from jobs.sdk.registry import STEPS
from repair.actions.abandon import abandon
from repair.actions.pick_up import pick_up
from repair.actions.remove_pipeline import remove_pipeline
from repair.actions.repair import repair
from tests.support.plugin import SCRIPT
from tests.support.scenario import town, with_step

STEPS_WITH_SCRIPT = with_step("scripted")


@pytest.fixture(autouse=True)
def pipeline(scenario):
    scenario.apply(steps=STEPS_WITH_SCRIPT)


def error(code, **options):
    return StepError(code, "It failed.", **options)


def seconds_until_due(job):
    return (job.due_at - job.failure.last_at).total_seconds()


@pytest.mark.parametrize(
    ("raised", "code", "attempts", "state"),
    [
        (ConnectionResetError(), "connection_lost", 6, State.FAILED_TRANSIENT),
        (OperationalError("deadlock"), "lock_contention", 6, State.FAILED_TRANSIENT),
        (TimeoutError(), "timeout", 6, State.FAILED_TRANSIENT),
        (error("rate_limited"), "rate_limited", 6, State.FAILED_TRANSIENT),
        (error("dependency_unavailable"), "dependency_unavailable", 6, State.FAILED_TRANSIENT),
        (error("missing_field"), "missing_field", 1, State.NEEDS_MANUAL_REPAIR),
        (error("a_plugins_own"), "a_plugins_own", 1, State.NEEDS_MANUAL_REPAIR),
        (error("auth_failed"), "auth_failed", 1, State.FAILED_PERMANENT),
        (KeyError("x"), "unknown_error", 3, State.NEEDS_MANUAL_REPAIR),
        (SystemExit(1), "unknown_error", 3, State.NEEDS_MANUAL_REPAIR),
        (lambda context: {"title": "Sly"}, "undeclared_output", 1, State.NEEDS_MANUAL_REPAIR),
        (lambda context: ["list"], "unstorable_output", 1, State.FAILED_PERMANENT),
    ],
)
def test_each_failure_gets_its_retries_and_its_lane(
    scenario, script, raised, code, attempts, state
):
    script.extend([raised] * 10)
    scenario.add(town(1))
    scenario.run_out_the_retries()

    job = scenario.job(1)
    assert (job.state, scenario.codes(1)) == (state, [code] * attempts)
    assert job.failure.attempts == attempts
    assert job.failure.first_at == job.failures.earliest("id").last_at


def test_a_brief_failure_is_retried_at_once_and_then_with_backoff(scenario, script):
    script.extend([error("connection_lost")] * 2)
    job = scenario.run(town(1))

    assert (job.state, len(scenario.codes(1))) == (State.RETRY_WAIT, 2)
    assert seconds_until_due(job) >= 5


def test_a_retry_that_succeeds_finishes_the_job_and_repeats_no_earlier_step(scenario, script):
    script.append(error("timeout"))
    scenario.add(town(1))
    scenario.run_out_the_retries()

    assert (scenario.job(1).state, scenario.job(1).failure) == (State.COMPLETED, None)
    assert scenario.steps_run(1).count("draft") == 1


def test_backoff_doubles_with_jitter_up_to_its_cap():
    policy = Policy(retries=9, base_seconds=10, cap_seconds=60)
    for retry, longest in [(1, 10), (2, 20), (3, 40), (4, 60), (100, 60)]:
        delays = {policy.delay(retry) for _ in range(50)}
        assert len(delays) > 40
        assert longest / 2 <= min(delays) <= max(delays) <= longest


@pytest.mark.parametrize(("asked", "least"), [(900, 900), (10**12, 6 * 3600), (float("nan"), 2.5)])
def test_retry_after_is_honoured_within_reason(scenario, script, asked, least):
    script.append(error("rate_limited", retry_after=asked))
    job = scenario.run(town(1))

    assert least <= seconds_until_due(job)
    assert job.due_at <= timezone.now() + timedelta(seconds=least + 2.5)


@pytest.mark.parametrize(
    ("policy", "code", "attempts"),
    [
        ({"retry": {"retries": 1}}, "timeout", 2),
        ({"retry": {"retries": 1}, "step": {"scripted": {"retry": {"retries": 2}}}}, "timeout", 3),
        ({"retry": {"retries": 1, "codes": {"timeout": {"retries": 0}}}}, "timeout", 1),
        ({"retry": {"retries": 8}}, "missing_field", 1),
        ({"retry": {"retries": 8}}, "unknown_error", 3),
        ({"step": {"scripted": {"retry": {"codes": {"too_long": {"retries": 1}}}}}}, "too_long", 2),
    ],
)
def test_policy_is_set_per_pipeline_step_and_code(scenario, script, policy, code, attempts):
    scenario.apply(steps=STEPS_WITH_SCRIPT, **policy)
    script.extend([error(code)] * 10)
    scenario.add(town(1))
    scenario.run_out_the_retries()

    assert len(scenario.codes(1)) == attempts


def test_a_repair_brings_a_fresh_budget(scenario, script, editor):
    script.extend([KeyError()] * 5)
    scenario.add(town(1))
    scenario.run_out_the_retries()
    repair(editor, scenario.job(1), reason="Again.")
    scenario.run_out_the_retries()

    assert (scenario.job(1).state, len(scenario.codes(1))) == (State.COMPLETED, 5)


def test_the_same_cause_ending_three_runs_in_a_row_escalates(scenario, script, editor):
    script.extend(map(error, ["too_long", "too_short", "too_short", "too_short"]))
    job, priorities = scenario.run(town(1)), []
    for _ in range(3):
        repair(editor, job, reason="Again.")
        scenario.run()
        priorities.append(scenario.job(1).priority)

    assert priorities == [Priority.NORMAL, Priority.NORMAL, Priority.HIGH]
    escalation = job.events.get(action="escalated")
    assert escalation.changes == [{"field": "priority", "old": "normal", "new": "high"}]
    assert Job.history.latest("history_id").history_change_reason == escalation.reason


def test_a_step_is_stopped_at_its_time_limit(scenario):
    scenario.apply(steps=with_step("act"), step={"act": {"time_limit": 0.05}})

    assert scenario.run(town(1, act="hang")).failure.code == "timeout"


def test_a_traceback_is_attached_and_holds_no_secret(scenario, script, monkeypatch):
    monkeypatch.setenv("MENDERY_SECRET_X", "hunter2hunter2")
    script.append(ValueError("The key hunter2" + "hunter2 is wrong"))
    failure = scenario.run(town(1)).failure

    assert (
        "ValueError: The key [MENDERY_SECRET_X] is" in unpack(failure.attachments)[0]["traceback"]
    )
    assert failure.message == "“Scripted” stopped on an unexpected error."


def test_an_unsafe_step_of_unknown_outcome_is_left_to_a_person(scenario, script, editor):
    scenario.apply(steps=with_step("unsafe"))
    calls = []
    script.extend([TimeoutError(), calls.append])
    scenario.add(town(1))
    scenario.run_out_the_retries()
    assert (scenario.codes(1), calls) == (["timeout", "outcome_unknown"], [])

    assert scenario.run(town(1, "Changed")).failure.code == "outcome_unknown"
    repair(editor, scenario.job(1), reason="I looked, and it is not there.")
    scenario.run()
    assert (scenario.job(1).state, len(calls)) == (State.COMPLETED, 1)


def test_an_unsafe_step_that_can_reconcile_keeps_asking_until_it_knows(scenario, script):
    scenario.apply(steps=with_step("reconciling"))
    script.extend([TimeoutError(), error("rate_limited"), lambda context: {"extra": "found"}])
    scenario.add(town(1))
    scenario.run_out_the_retries()

    assert [f.uncertain for f in scenario.job(1).failures.order_by("id")] == [True, True]
    assert (scenario.job(1).state, scenario.fields(1)["extra"]) == (State.COMPLETED, "found")


def test_every_code_that_a_step_declares_is_in_the_catalogue_with_advice():
    assert all(CATALOGUE[code].advice for step in STEPS.values() for code in step.codes)


@pytest.mark.parametrize(
    "detour", ["abandoned and imported again", "pipeline removed and restored"]
)
def test_an_unknown_outcome_is_not_forgotten(scenario, script, engineer, detour):
    pipeline, calls = scenario.apply(steps=with_step("unsafe")), []
    script.extend([TimeoutError(), calls.append])
    job = scenario.run(town(1))
    if detour.startswith("abandoned"):
        scenario.run_out_the_retries()
        abandon(engineer, job, reason="It did arrive.")
        scenario.add(town(1, "Changed"))
        repair(engineer, pick_up(engineer, job, reason="It is wanted."), reason="Go on.")
    else:
        remove_pipeline(engineer, pipeline, reason="Retired.")
        scenario.run_out_the_retries()
        scenario.apply(steps=with_step("unsafe"))
        repair(engineer, job, reason="It is back.")
    scenario.run()

    assert (scenario.job(1).failure.code, calls) == ("outcome_unknown", [])


def test_a_preview_inside_a_step_leaves_its_time_limit_on(scenario):
    def preview_and_hang(context):
        preview(Plan.load(scenario.job(1)))
        time.sleep(600)

    scenario.apply(steps=with_step("scripted"), step={"scripted": {"time_limit": 1}})
    SCRIPT.append(preview_and_hang)

    assert scenario.run(town(1)).failure.code == "timeout"
