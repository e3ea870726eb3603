"""A worker is killed, frozen or held up in the middle of a group of jobs."""

import signal

import pytest

from jobs.models import Action, Event, Job, Lease, State
from tests.crashes.conftest import QUICK_RETRIES, executions
from tests.crashes.test_frozen_workers import freeze
from tests.support.scenario import STATIC, town, with_step
from tests.support.waiting import until

PATHS = [f"/town-{key}/" for key in range(1, 6)]


@pytest.fixture
def begun(scenario, mendery):
    """Start a worker on five jobs for a static site, of which the third acts."""

    def begun(act, before="preflight"):
        scenario.site = STATIC
        steps = with_step("act_quickly", before=before)
        scenario.apply("static", site="files", steps=steps, retry=QUICK_RETRIES)
        rows = (town(key, act=act if key == 3 else "") for key in range(1, 6))
        scenario.add(*rows, pipeline="static")
        worker = mendery.worker()
        until(lambda: "3" in executions(scenario), "the third job's turn")
        assert Lease.objects.filter(is_shared=True).count() == 5
        return worker

    return begun


def each_was_published_once(scenario):
    assert (scenario.sitemap(), scenario.breaches()) == (PATHS, [])
    assert set(Job.objects.values_list("state", "retries")) == {(State.COMPLETED, 0)}
    return Event.objects.filter(action=Action.PUBLISHED).count() == 5


@pytest.mark.parametrize("before", ["preflight", "sitemap"])
def test_killed(scenario, mendery, begun, before):
    begun("wait", before).kill()
    (scenario.home / "go").touch()
    mendery.up()
    mendery.settle()

    assert each_was_published_once(scenario)


def test_frozen_and_thawed_once_another_has_done_its_jobs(scenario, mendery, begun):
    freeze(frozen := begun("wait"))
    (scenario.home / "go").touch()
    mendery.up()
    mendery.settle()
    attempts = scenario.job(1).attempts.count()
    frozen.signal_all(signal.SIGCONT)
    frozen.says(f"{scenario.job(5)} was taken from this worker")

    assert each_was_published_once(scenario)
    assert scenario.job(1).attempts.count() == attempts


def test_only_the_job_that_kills_its_worker_is_blamed(scenario, mendery, begun):
    begun("die")
    mendery.spawn("scheduler")
    mendery.settle()

    assert scenario.sitemap() == [path for path in PATHS if path != "/town-3/"]
    assert (scenario.job(3).failure.step, scenario.codes(3)) == ("act_quickly", ["worker_lost"] * 3)
    assert not Job.objects.exclude(pk=scenario.job(3).pk).filter(failures__isnull=False).exists()


def test_a_step_that_turns_out_slow_holds_up_no_other_job(scenario, mendery, begun):
    begun("wait")
    mendery.up()
    until(lambda: Job.objects.filter(state=State.COMPLETED).count() == 4, "the other jobs")
    (scenario.home / "go").touch()
    mendery.settle()

    assert each_was_published_once(scenario)
    assert executions(scenario).count("3") == 1
