import pytest

from jobs.engine import leases
from jobs.engine.rescue import rescue, rescue_lost_jobs
from jobs.engine.worker_loop import WorkerLoop
from jobs.models import Job, Lease, State, WriteIntent
from jobs.planning.plan import Plan
from repair.actions.repair import repair
from tests.support.scenario import town, with_step
from tests.support.threads import at_once


def test_jobs_are_taken_by_priority_and_a_persons_rerun_goes_first(scenario, editor):
    stuck = scenario.run(town(0, region=""))
    scenario.add(town(1), town(2), town(3))
    Job.objects.filter(page__key="3").update(priority=4)
    repair(editor, stuck, reason="Again.")

    assert [leases.take("test").page.key for _ in range(4)] == ["0", "3", "1", "2"]
    assert leases.take("test") is None


def test_of_many_workers_one_gets_the_job(committed, scenario):
    scenario.add(town(1))
    taken = at_once(*[lambda: leases.take("test")] * 6)

    assert [job for job in taken if job] == [scenario.job(1)]


def test_a_lease_that_has_not_run_out_is_left_alone(scenario):
    scenario.add(town(1))
    leases.take("test")

    assert (rescue_lost_jobs(), scenario.job(1).state) == (0, State.RUNNING)


def test_a_lost_worker_is_recorded_and_the_job_retried(scenario):
    scenario.add(town(1))
    leases.take("gone:1")
    scenario.expire_leases()
    assert rescue_lost_jobs() == 1

    failure = scenario.job(1).failure
    assert (failure.code, failure.step, failure.attempt.worker) == (
        "worker_lost",
        "draft",
        "gone:1",
    )
    scenario.run_out_the_retries()
    assert scenario.job(1).state == State.COMPLETED


def test_a_lease_that_was_renewed_since_the_pass_read_it_is_left_alone(scenario):
    scenario.add(town(1))
    leases.take("test")
    scenario.expire_leases()
    seen = Lease.objects.get()
    Lease.objects.update(expires_at=leases.expiry())

    assert (rescue(seen), scenario.job(1).state) == (False, State.RUNNING)


def test_two_rescuers_record_one_loss(committed, scenario):
    scenario.add(town(1))
    leases.take("test")
    scenario.expire_leases()

    assert sorted(at_once(rescue_lost_jobs, rescue_lost_jobs)) == [0, 1]
    assert scenario.codes(1) == ["worker_lost"]


@pytest.mark.parametrize("taken_again", [False, True])
def test_a_worker_that_lost_its_job_cannot_record_a_result(scenario, script, taken_again):
    def be_rescued(context):
        scenario.expire_leases()
        rescue_lost_jobs()
        if taken_again:
            Job.objects.update(due_at=scenario.job(1).created_at)
            assert leases.take("other")
        return {"extra": "late"}

    scenario.apply(steps=with_step("scripted"))
    script.append(be_rescued)
    scenario.add(town(1))
    with WorkerLoop() as loop:
        loop.run_job()

    assert (scenario.codes(1), scenario.steps_run(1)[-1]) == (["worker_lost"], "scripted")
    assert "extra" not in scenario.fields(1)


def test_a_worker_that_lost_its_job_writes_no_file(scenario, monkeypatch):
    from jobs.connectors.static import layout

    render = layout.page_html

    def be_rescued(*arguments):
        if WriteIntent.objects.exists():  # Not for the rendering that `preflight` checks.
            scenario.expire_leases()
            rescue_lost_jobs()
        return render(*arguments)

    monkeypatch.setattr(layout, "page_html", be_rescued)
    scenario.run(town(1))

    assert list(scenario.folder.rglob("*.html")) == []


def test_a_job_that_breaks_the_engine_itself_still_reaches_the_repair_queue(scenario, monkeypatch):
    scenario.add(town(1))
    monkeypatch.setattr(Plan, "load_all", lambda jobs: 1 / 0)
    for _ in range(3):
        Job.objects.update(due_at=scenario.job(1).created_at)
        with WorkerLoop() as loop:
            loop.run_job()
        scenario.expire_leases()
        rescue_lost_jobs()

    assert (scenario.job(1).state, scenario.codes(1)) == (
        State.NEEDS_MANUAL_REPAIR,
        ["worker_lost"] * 3,
    )


def test_a_slow_step_is_handed_back_by_the_process_that_is_kept_for_editors(scenario):
    scenario.apply(steps=with_step("act_slowly"))
    scenario.add(town(1))
    with WorkerLoop(may_be_slow=lambda: False) as loop:
        loop.run_job()

    assert (scenario.job(1).state, scenario.job(1).step) == (State.QUEUED, "act_slowly")
    assert scenario.run(town(1)).state == State.COMPLETED
