import signal

import pytest

from jobs.engine import dispatch
from jobs.models import Attempt, Lease, State
from repair.actions.repair import repair
from tests.crashes.conftest import QUICK_RETRIES, executions
from tests.support.cms import Hold
from tests.support.waiting import PATIENCE, until
from tests.support.world import town, with_step


def test_killed_before_the_write(world, mendery, cms):
    world.apply(steps=with_step("act", before="publish"), retry=QUICK_RETRIES)
    world.add(town(1, act="wait"))
    worker = mendery.up()
    until(lambda: executions(world), "the step to start")
    worker.kill()
    (world.home / "go").touch()
    mendery.worker()
    mendery.settle()

    assert (world.job(1).state, world.codes(1)) == (State.COMPLETED, ["worker_lost"])
    assert cms.writes == {("1", 1): 1}


@pytest.mark.parametrize("moment", ["the request is lost", "the site is at work", "it has written"])
def test_killed_during_and_after_the_write(world, mendery, cms, moment):
    cms.faults.append(hold := Hold(after_write=moment == "it has written"))
    world.add(town(1))
    worker = mendery.worker()
    assert hold.reached.wait(PATIENCE)
    worker.kill()
    if moment == "the site is at work":
        hold.let_go.set()
        until(lambda: cms.writes, "the site to finish")
    mendery.up()
    mendery.settle()

    job = world.job(1)
    assert (job.state, job.page.live_revision) == (State.COMPLETED, 1)
    assert [(f.step, f.code) for f in job.failures.all()] == [("publish", "worker_lost")]
    assert cms.writes == {("1", 1): 1}


def test_publish_a_then_b_with_its_reply_lost_then_edit_back_to_a(world, mendery, cms, editor):
    world.apply(retry={"retries": 0})
    mendery.up()
    world.add(town(1, "Deal", "A"))
    mendery.settle()
    cms.faults.append("lose reply")
    world.add(town(1, "Deal", "B"))
    mendery.settle()
    assert "in B." in cms.live("1")["html"]
    assert world.job(1).page.live_revision == 1

    repair(editor, world.job(1), values={"region": "A"}, reason="B was wrong.")
    mendery.settle()
    assert "in A." in cms.live("1")["html"]
    assert (world.job(1).state, world.job(1).page.live_revision) == (State.COMPLETED, 3)
    assert set(cms.writes.values()) == {1}


def test_each_process_stops_gracefully_on_sigterm(world, mendery, cms):
    world.apply(steps=with_step("act"))
    world.add(town(1, act="wait"))
    worker, _ = mendery.up(), mendery.web()
    until(lambda: executions(world), "the step to start")
    worker.popen.send_signal(signal.SIGTERM)
    until(lambda: list(world.home.glob(".private/worker-*/stopping")), "the worker to notice")
    (world.home / "go").touch()

    assert worker.popen.wait(PATIENCE) == 0
    assert [each.stop() for each in mendery.processes if each is not worker] == [0, 0]
    job = world.job(1)
    assert (job.state, job.step, world.codes(1)) == (State.QUEUED, "preflight", [])
    assert (Lease.objects.count(), Attempt.objects.latest("id").outcome) == (0, "succeeded")


@pytest.mark.parametrize("message", ["sent", "lost"])
def test_an_editors_rerun_does_not_wait_for_slow_steps(
    world, mendery, cms, editor, monkeypatch, message
):
    stuck = world.run(town(0, region=""))
    world.apply("slow", steps=with_step("act_slowly"))
    world.add(*(town(n, act="wait") for n in (1, 2, 3)), pipeline="slow")
    mendery.up(slots=1)
    until(lambda: executions(world), "the one slot to fill")

    if message == "lost":
        monkeypatch.setattr(dispatch, "send", lambda hints: None)
        repair(editor, stuck, values={"region": "Kent"}, reason="x")
    else:
        options = "--set=region=Kent", "--reason=x", "--as=editor"
        assert mendery.command("repair", stuck.pk, *options).returncode == 0
    until(lambda: world.job(0).state == State.COMPLETED, "the re-run")
    assert executions(world) == ["1"]
