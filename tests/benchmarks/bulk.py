"""An edit of 1,000 jobs, and the assigning of 2,000, on the default set-up."""

import time

from jobs.models import Batch, Job
from tests.benchmarks.seeding import actor
from tests.support.batches import preview_batch, start_batch
from tests.support.scenario import Scenario, town


def _seconds(lead, jobs, action, **arguments):
    began = time.monotonic()
    batch = preview_batch(
        lead, action, arguments=arguments, selection={"jobs": jobs}, reason="All."
    )
    while batch.items.filter(forecast="unchecked").exists():
        time.sleep(0.1)
    seen = time.monotonic()
    start_batch(lead, batch)
    while Batch.objects.filter(state="running").exists():
        time.sleep(0.2)
    assert batch.items.filter(result="succeeded").count() == len(jobs)
    return round(seen - began, 1), round(time.monotonic() - began, 1)


def measure(mendery, options):
    lead, count = actor("lead", "lead"), int(1000 * options.scale)
    Scenario(mendery.home).add(*(town(key, region="") for key in range(2 * count)))
    mendery.up(slots=2)
    mendery.settle(600)
    jobs = list(Job.objects.order_by("id").values_list("id", flat=True))
    assigned = _seconds(lead, jobs, "assign", to="lead")
    edited = _seconds(lead, jobs[:count], "edit", field="region", value="Kent")
    return {
        "seconds_to_preview_the_edit": edited[0],
        "seconds_to_preview_and_run_it": edited[1],
        "seconds_to_preview_and_assign": assigned[1],
    }
