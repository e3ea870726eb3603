"""Mendery is down, workers die, and messages come twice."""

import json
import os
import time

import pytest

from jobs.models import Job, Rerun, State
from jobs.planning.plan import Plan
from repair.actions.repair import repair
from tests.support.servers import free_port
from tests.support.team import Newsroom
from tests.support.waiting import until


@pytest.mark.database("sqlite")
def test_nothing_is_lost_or_done_early_while_mendery_is_down_and_a_worker_is_killed(
    scenario, mendery, redis, editor
):
    def serve():
        web = mendery.spawn("web", f"--port={port}", "--processes=1")
        web.says("http://")
        return web

    port = free_port()
    web, team = serve(), Newsroom(mendery, f"http://127.0.0.1:{port}", redis)
    worker, pipe = team.worker(), team.folder / "sections/slow.txt"
    os.mkfifo(pipe)  # Enrich waits for ever to read it.
    team.write("Lisbon", "--section=tavel")
    job = repair(editor, until(Job.objects.first), values={"section": "slow"}, reason="Because.")
    scenario.run()
    until(
        lambda: team.runs() == (1, 2, 0) and team.waiting("running"), "the re-run to be at Enrich"
    )

    web.kill()
    down_at = time.monotonic()
    team.write("Porto", "Faro", "Braga", "--notes=")
    team.write("Evora", "--section=slow")
    until(lambda: team.runs() == (5, 3, 0) and len(team.waiting("running")) == 2, "Evora's Enrich")
    worker.kill()
    pipe.unlink()
    pipe.write_text("Slow travel.")
    team.worker()
    team.write("Sintra")
    until(lambda: team.page(6), "other work to go on")
    time.sleep(max(0, 60 - (time.monotonic() - down_at)))
    assert Job.objects.get().is_open
    serve()

    until(lambda: Job.objects.exclude(failure=None).count() == 5, "every failure")
    assert {job.page.title: (job.failure.code, job.step) for job in Job.objects.all()} == {
        **dict.fromkeys(["Porto", "Faro", "Braga"], ("task_failed", "newsroom.tasks.draft")),
        **dict.fromkeys(["Lisbon", "Evora"], ("worker_lost", "newsroom.tasks.enrich")),
    }
    assert (team.page(1), team.page(5)) == (None, None)
    for job in Job.objects.filter(failure__code="worker_lost"):
        repair(editor, job, reason="The machine is back.")
    scenario.run()
    until(lambda: Job.objects.filter(state=State.COMPLETED).count() == 2, "both re-runs")
    assert all("Slow travel." in team.page(pk) for pk in (1, 5))
    assert (team.waiting("refused"), scenario.breaches()) == ([], [])


def test_a_task_whose_process_is_killed_or_stopped_is_reported(shop):
    shop.worker("--concurrency=3")
    shop.breaks("die")
    shop.send("moody.s(1) | show.s()", "late.s(2)")
    late, job = sorted(shop.jobs(2), key=lambda job: job.page.key)
    assert (late.failure.code, job.failure.code) == ("worker_lost", "worker_lost")

    shop.breaks("hang")
    shop.send("moody.s(3).set(time_limit=1)")
    assert shop.jobs(3)[-1].failure.code == "timeout"

    shop.calls()
    shop.ask(job)
    [note] = until(lambda: shop.calls() and shop.waiting("running"))
    task_id = json.loads(note.read_text())["task_id"]
    shop.run("-c", f"import shop; shop.app.control.revoke('{task_id}', terminate=True)")
    assert "revoked" in shop.rested(job).failure.message

    shop.breaks()
    assert shop.rerun(job).state == State.COMPLETED
    assert (shop.calls(), Job.objects.count()) == ([["moody", 1], ["show", 1, "web"]], 3)


def test_a_rerun_that_is_delivered_twice_runs_once_and_only_the_apps_tasks_start(shop):
    worker = shop.worker()
    shop.send("load.s('')", "load.s(None)", "load.s(0) | signature('os.system')")
    by_sku = {Plan.load(job).source["sku"]: job for job in shop.jobs(3)}
    job, forged, foreign = by_sku[""], by_sku[None], by_sku[0]
    assert "no task os.system" in Plan.load(foreign).chain.cannot_rerun
    worker.stop()
    shop.calls()

    shop.ask(job, sku="A1")
    shop.ask(forged, sku="A2")
    message, other = (rerun.message for rerun in Rerun.objects.order_by("id"))
    other["resume"] = other["resume"].replace("shop.load", "celery.backend_cleanup")
    Rerun.objects.filter(job=forged).update(message=other)
    start = f"signature('mendery_client.start', ['shop', {message!r}])"
    shop.send(start, start, start)  # The worker may collect it too, if it is not started by then.
    worker = shop.worker()

    assert shop.rested(job).state == State.COMPLETED
    assert shop.rested(forged).failure.message == "The app has no task celery.backend_cleanup."
    until(lambda: worker.log.read_text().count("is not started here") >= 2)
    assert shop.calls() == [["load", "A1", 5]]
