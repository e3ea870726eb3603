"""A pull of many unchanged rows and ten changed ones, on the default set-up."""

import json
import time

from jobs.models import Job, State
from tests.benchmarks.draining import cities
from tests.benchmarks.measuring import megabytes
from tests.benchmarks.publishing import TEMPLATES
from tests.support.feed import Feed
from tests.support.scenario import Scenario
from tests.support.web import Web

CHANGED = 10


def measure(mendery, options):
    rows = cities(options, 34_032)
    with Web() as web:
        feed = Feed(Scenario(mendery.home), web)
        feed.apply(key="geonameid", required=["name", "country"], templates=TEMPLATES)
        feed.serve(rows)
        first = _pull(mendery)
        # A pull does not wait for its jobs, so these are closed without being run.
        Job.objects.update(state=State.COMPLETED, due_at=None, closed_at="2026-01-01T00:00Z")
        unchanged = _pull(mendery)
        for row in rows[:: len(rows) // CHANGED][:CHANGED]:
            row["subcountry"] = "Changed"
        feed.serve(rows)
        changed = _pull(mendery) | {"jobs_opened": Job.objects.open().count()}
    return {"rows": len(rows), "first": first, "same_file": unchanged, "ten_changed": changed}


def _pull(mendery):
    began, peak = time.monotonic(), 0
    pulling = mendery.spawn("pull", "--pipeline=towns", "--json")
    while pulling.popen.poll() is None:
        peak = max(peak, megabytes(pulling))
        time.sleep(0.2)
    report, seconds = json.loads(pulling.log.read_text()), round(time.monotonic() - began, 1)
    pulling.log.write_text("")
    return {"seconds": seconds, "peak_megabytes": peak, "updated": report["updated"]}
