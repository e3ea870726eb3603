import signal

import pytest

from jobs.engine import dispatch
from jobs.models import Attempt, Lease, State
from repair.actions.repair import repair
from tests.crashes.conftest import QUICK_RETRIES, executions
from tests.support.cms import Hold
from tests.support.scenario import town, with_step
from tests.support.waiting import PATIENCE, until


def test_killed_before_the_write(scenario, mendery, cms):
    scenario.apply(steps=with_step("act", before="publish"), retry=QUICK_RETRIES)
    scenario.add(town(1, act="wait"))
    worker = mendery.up()
    until(lambda: executions(scenario), "the step to start")
    worker.kill()
    (scenario.home / "go").touch()
    mendery.worker()
    mendery.settle()

    assert (scenario.job(1).state, scenario.codes(1)) == (State.COMPLETED, ["worker_lost"])
    assert cms.writes == {("1", 1): 1}


@pytest.mark.parametrize("moment", ["the request is lost", "the site is at work", "it has written"])
def test_killed_during_and_after_the_write(scenario, mendery, cms, moment):
    cms.faults.append(hold := Hold(after_write=moment == "it has written"))
    scenario.add(town(1))
    worker = mendery.worker()
    assert hold.reached.wait(PATIENCE)
    worker.kill()
    if moment == "the site is at work":
        hold.let_go.set()
        until(lambda: cms.writes, "the site to finish")
    mendery.up()
    mendery.settle()

    job = scenario.job(1)
    assert (job.state, job.page.live_revision) == (State.COMPLETED, 1)
    assert [(f.step, f.code) for f in job.failures.all()] == [("publish", "worker_lost")]
    assert cms.writes == {("1", 1): 1}


def test_publish_a_then_b_with_its_reply_lost_then_edit_back_to_a(scenario, mendery, cms, editor):
    scenario.apply(retry={"retries": 0})
    mendery.up()
    scenario.add(town(1, "Deal", "A"))
    mendery.settle()
    cms.faults.append("lose reply")
    scenario.add(town(1, "Deal", "B"))
    mendery.settle()
    assert "in B." in cms.live("1")["html"]
    assert scenario.job(1).page.live_revision == 1

    repair(editor, scenario.job(1), values={"region": "A"}, reason="B was wrong.")
    mendery.settle()
    assert "in A." in cms.live("1")["html"]
    assert (scenario.job(1).state, scenario.job(1).page.live_revision) == (State.COMPLETED, 3)
    assert set(cms.writes.values()) == {1}


def test_each_process_stops_gracefully_on_sigterm(scenario, mendery, cms):
    scenario.apply(steps=with_step("act"))
    scenario.add(town(1, act="wait"))
    worker, _ = mendery.up(), mendery.web()
    until(lambda: executions(scenario), "the step to start")
    worker.popen.send_signal(signal.SIGTERM)
    until(lambda: list(scenario.home.glob(".private/worker-*/stopping")), "the worker to notice")
    (scenario.home / "go").touch()

    assert worker.popen.wait(PATIENCE) == 0
    assert [each.stop() for each in mendery.processes if each is not worker] == [0, 0]
    job = scenario.job(1)
    assert (job.state, job.step, scenario.codes(1)) == (State.QUEUED, "preflight", [])
    assert (Lease.objects.count(), Attempt.objects.latest("id").outcome) == (0, "succeeded")


@pytest.mark.parametrize("message", ["sent", "lost"])
def test_an_editors_rerun_does_not_wait_for_slow_steps(
    scenario, mendery, cms, editor, monkeypatch, message
):
    stuck = scenario.run(town(0, region=""))
    scenario.apply("slow", steps=with_step("act_slowly"))
    scenario.add(*(town(n, act="wait") for n in (1, 2, 3)), pipeline="slow")
    mendery.up(slots=1)
    until(lambda: executions(scenario), "the one slot to fill")

    if message == "lost":
        monkeypatch.setattr(dispatch, "send", lambda hints: None)
        repair(editor, stuck, values={"region": "Kent"}, reason="x")
    else:
        options = "--set=region=Kent", "--reason=x", "--as=editor"
        assert mendery.command("repair", stuck.pk, *options).returncode == 0
    until(lambda: scenario.job(0).state == State.COMPLETED, "the re-run")
    assert executions(scenario) == ["1"]
