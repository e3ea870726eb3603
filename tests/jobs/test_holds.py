from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.engine import holds, leases, runner
from jobs.engine.worker_loop import WorkerLoop
from jobs.errors import NotAllowed
from jobs.models import Dependency, Job, Pipeline, State
from jobs.sdk import StepError
from repair.actions.hold import hold, release_hold
from tests.support.pages import text_of
from tests.support.scenario import town, with_step

OUTAGE = (503,)


def states():
    return sorted(Job.objects.values_list("state", flat=True))


def let_time_pass():
    Dependency.objects.exclude(probe_at=None).update(probe_at=timezone.now())
    Job.objects.exclude(due_at=None).update(due_at=timezone.now())


@pytest.fixture
def outage(scenario, cms):
    """Ten jobs with one retry each, for a site that is down."""
    scenario.use_webhook(cms)
    scenario.apply(retry={"retries": 1}, dependency={"atlas": {"hold_after": 3}})
    cms.outage = OUTAGE
    scenario.run(*map(town, range(10)))


def test_a_site_that_keeps_failing_is_held_and_left_in_peace(outage, cms, as_, viewer):
    assert (len(cms.requests), states()) == (3, [State.RETRY_WAIT] * 10)
    assert "atlas is on hold" in text_of(as_(viewer).get("/"))


def test_one_probe_goes_out_at_a_time_and_spends_no_retry(scenario, outage, cms):
    for probes in range(1, 21):
        let_time_pass()
        scenario.run()
        assert len(cms.requests) == 3 + probes

    assert states() == [State.RETRY_WAIT] * 10


def test_work_resumes_by_itself(scenario, outage, cms):
    cms.outage = None
    let_time_pass()
    scenario.run()

    assert states() == [State.COMPLETED] * 10
    assert Dependency.objects.get().held_at is None


def test_a_page_that_always_fails_cannot_be_every_probe(scenario, outage, cms):
    Job.objects.filter(page__key="5").update(priority=4)
    let_time_pass()
    scenario.run()

    assert cms.publish_requests[-1][1]["data"]["key"] == "5"
    assert scenario.job(5).due_at > Dependency.objects.get().probe_at


def test_one_page_that_the_site_chokes_on_holds_nothing(scenario, cms):
    scenario.use_webhook(cms)
    cms.faults += [OUTAGE] * 6
    scenario.add(town(1))
    scenario.run_out_the_retries()

    assert scenario.job(1).state == State.FAILED_TRANSIENT
    assert Dependency.objects.get().held_at is None


@pytest.mark.parametrize("model", [Dependency, Pipeline])
def test_a_hold_by_hand_lasts_until_it_is_released(scenario, engineer, lead, model):
    scenario.add(town(1))
    with pytest.raises(NotAllowed):
        hold(lead, model.objects.get(), reason="Mine.")
    hold(engineer, model.objects.get(), reason="Moving servers.")
    scenario.run()
    let_time_pass()
    scenario.run()
    assert (scenario.job(1).page.visibility, scenario.codes(1)) == ("draft", [])

    release_hold(engineer, model.objects.get(), reason="Done.")
    scenario.run()
    assert scenario.job(1).state == State.COMPLETED


def test_holding_a_pipeline_stops_its_running_jobs_after_their_step(scenario, engineer, script):
    pipeline = scenario.apply(steps=with_step("scripted"))
    script.append(lambda context: hold(engineer, pipeline, reason="Stop."))
    job = scenario.run(town(1))

    assert (job.state, job.step) == (State.QUEUED, "preflight")


def test_workers_share_a_concurrency_limit(scenario, script):
    scenario.apply(steps=with_step("calling"), dependency={"api": {"concurrency": 1}})
    seen = []

    def let_another_worker_try(context):
        with WorkerLoop() as other:
            other.run_job()
        seen.append((scenario.job(2).waiting_on, leases.takeable().count()))

    script.append(let_another_worker_try)
    scenario.run(town(1), town(2))

    assert seen == [("api", 0)]
    assert states() == [State.COMPLETED] * 2


def test_workers_share_a_rate_limit(scenario, monkeypatch):
    scenario.apply(steps=with_step("calling"), dependency={"api": {"per_minute": 60}})
    scenario.add(*map(town, range(5)))
    now, pauses = timezone.now(), []
    monkeypatch.setattr(timezone, "now", lambda: now)
    monkeypatch.setattr(runner.time, "sleep", pauses.append)
    with WorkerLoop() as loop:
        loop.run_due(600)

    assert [pause for pause in pauses if pause] == [1, 2]
    assert states() == [State.COMPLETED] * 3 + [State.RETRY_WAIT] * 2
    now += timedelta(seconds=1)
    assert leases.takeable().count() == 2


def test_one_workers_retry_after_slows_them_all(scenario, script):
    scenario.apply(steps=with_step("calling"))
    script.append(StepError("rate_limited", "Slow down.", retry_after=600))
    scenario.run(town(1), town(2))

    assert (holds.closed(), scenario.job(2).waiting_on, scenario.codes(2)) == (["api"], "api", [])


def test_a_few_pages_that_a_healthy_site_chokes_on_reach_the_repair_queue(scenario, cms):
    scenario.use_webhook(cms)
    scenario.apply(retry={"retries": 1}, dependency={"atlas": {"hold_after": 2}})
    cms.faults += [(500,)] * 100
    scenario.run(*map(town, range(3)))
    for _ in range(12):
        let_time_pass()
        scenario.run()

    assert states() == [State.FAILED_TRANSIENT] * 3
