"""From an editor's click to the first step of the re-run, when idle and behind a backlog."""

import random
import time

from django.utils import timezone

from jobs.models import Job
from tests.benchmarks.measuring import percentile_ms, sign_in
from tests.support.pages import form_data
from tests.support.scenario import Scenario, town
from tests.support.waiting import until

CLICKS = 40


def clicks(client, jobs):
    waits = []
    for job in jobs:
        form = form_data(client.get(job.get_absolute_url())) | {"f-region": "Kent", "reason": "x"}
        time.sleep(random.uniform(0.1, 0.3))
        clicked = timezone.now()
        assert client.post(job.get_absolute_url(), data=form).status_code == 302
        rerun = job.attempts.filter(run=2).order_by("id")
        until(rerun.exists, "the re-run")
        waits.append((rerun[0].started_at - clicked).total_seconds())
    return percentile_ms(waits)


def measure(mendery, options):
    scenario = Scenario(mendery.home)
    scenario.run(*(town(key, region="") for key in range(2 * CLICKS + 5)))
    stuck, client = list(Job.objects.order_by("id")), sign_in(mendery.web(), "editor", "editor")
    scheduler, worker = mendery.spawn("scheduler"), mendery.worker(2)
    clicks(client, stuck[:5])  # Each process makes its connection.
    idle = clicks(client, stuck[5 : CLICKS + 5])
    for process in (scheduler, worker):
        process.kill()
    scenario.add(*(town(f"queued-{key}") for key in range(int(52_000 * options.scale))))
    mendery.up(slots=2)
    return {
        "p95_ms_when_idle": idle,
        "p95_ms_behind_a_backlog": clicks(client, stuck[CLICKS + 5 :]),
        "still_queued": Job.objects.filter(state="queued").count(),
    }
