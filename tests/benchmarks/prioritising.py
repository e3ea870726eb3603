"""One batch over a queue of 100,000: how long it takes to begin, and how fast it then goes."""

import time

from config.drain import drain
from jobs.models import Batch
from repair.batches.report import Tally
from repair.insights.tallies import add_up_attempts
from tests.benchmarks.measuring import megabytes, sign_in, timed
from tests.benchmarks.seeding import SAMPLE, Sample
from tests.support.pages import form_data
from tests.support.scenario import Scenario, town

WATCHED_SECONDS = 15


def measure(mendery, options):
    scenario = Scenario(mendery.home)
    scenario.add(*(town(key, region="") for key in range(SAMPLE)))
    drain()
    add_up_attempts()
    sample = Sample(scenario)
    sample.last = {model: last or 0 for model, last in sample.last.items()}  # It has no review.
    sample.grow_to(int(100_000 * options.scale))
    lead = sign_in(mendery.web(), "lead", "lead")
    scheduler = mendery.spawn("scheduler")
    form = form_data(lead.get("/batches/new/"), "form.batch")
    form |= {"action": "prioritise", "reason": "All at once."}
    frozen, response = timed(lead.post, "/batches/new/", data=form)
    accepted, _ = timed(lead.post, response.headers["Location"], data=form | {"do": "start"})
    time.sleep(WATCHED_SECONDS)
    batch = Batch.objects.get()
    return {
        "jobs": batch.total,
        "seconds_to_freeze": round(frozen, 2),
        "seconds_to_start": round(accepted, 2),
        "jobs_a_second": round(Tally.of(batch).ended / WATCHED_SECONDS, 1),
        "scheduler_megabytes": megabytes(scheduler),
    }
