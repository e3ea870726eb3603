import pytest
from django.db import connection

from jobs.engine.dispatch import RUN_JOB
from jobs.engine.rescue import rescue_lost_jobs
from jobs.models import Job, Presence, State
from tests.crashes.conftest import QUICK_RETRIES, executions, states
from tests.support.scenario import STATIC, town, with_step
from tests.support.threads import at_once
from tests.support.waiting import PATIENCE, until

SEND_TWENTY_TIMES = f"""
import django, sys; django.setup()
from config.celery import app
for _ in range(20):
    app.send_task({RUN_JOB!r}, [int(sys.argv[1])], task_id="one-and-the-same")
"""


@pytest.mark.database("postgresql")
def test_postgresql_restarted_under_load(scenario, mendery, cms, postgresql):
    mendery.up(slots=2)
    for first in (0, 30):
        hold = cms.hold(after_write=True)
        scenario.add(*map(town, range(first, first + 30)))
        assert hold.reached.wait(PATIENCE)
        connection.close()
        postgresql.stop()
        hold.let_go.set()
        postgresql.start()
    mendery.settle()

    assert (states(), Job.objects.count()) == ({State.COMPLETED}, 60)
    assert cms.writes == {(str(key), 1): 1 for key in range(60)}
    assert [process.popen.poll() for process in mendery.processes] == [None, None]
    assert scenario.breaches() == []


def test_one_message_delivered_twenty_times(scenario, mendery, cms):
    scenario.apply(steps=with_step("act"))
    mendery.worker(slots=3)
    scenario.add(town(1), town(2))
    for key in (1, 2):  # The second shows that all twenty for the first were taken.
        mendery.python(SEND_TWENTY_TIMES, scenario.job(key).pk)
        until(lambda key=key: scenario.job(key).state == State.COMPLETED, "the job")

    assert sorted(executions(scenario)) == ["1", "2"]
    assert scenario.job(1).events.filter(action="started").count() == 1
    assert cms.writes == {("1", 1): 1, ("2", 1): 1}


def test_two_schedulers(scenario, mendery, cms):
    scenario.site = STATIC
    scenario.apply(steps=with_step("act"), retry=QUICK_RETRIES)
    mendery.spawn("scheduler")
    worker = mendery.up(slots=3)
    until(lambda: Presence.objects.filter(kind="scheduler").count() == 2, "both schedulers")
    scenario.add(*(town(n, act="wait") for n in range(20)))
    until(lambda: len(executions(scenario)) == 3, "three steps to start")
    worker.kill()
    (scenario.home / "go").touch()
    mendery.worker(slots=2)
    mendery.settle()

    assert states() == {State.COMPLETED}
    assert sorted(code for n in range(20) for code in scenario.codes(n)) == ["worker_lost"] * 3
    assert (len(scenario.sitemap()), scenario.breaches()) == (20, [])


def test_a_job_that_finishes_just_as_it_is_being_rescued(scenario, mendery, cms):
    mendery.env["MENDERY_LEASE_SECONDS"] = "600"  # Only the test lets a lease run out.
    mendery.up()
    for key in range(6):
        hold = cms.hold(after_write=True)
        scenario.add(town(key))
        assert hold.reached.wait(PATIENCE)
        scenario.expire_leases()
        at_once(hold.let_go.set, *[rescue_lost_jobs] * (key % 3))
        mendery.settle()

        job = scenario.job(key)
        assert scenario.codes(key) in ([], ["worker_lost"])
        assert [job.events.filter(action=a).count() for a in ("published", "completed")] == [1, 1]
    assert cms.writes == {(str(key), 1): 1 for key in range(6)}
