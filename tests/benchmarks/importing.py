"""The pace of two workers on SQLite, by themselves and while an import runs."""

import time

from jobs.models import Job
from tests.support.scenario import Scenario, town

WATCHED_SECONDS = 15


def _pace():
    done = Job.objects.filter(state="completed")
    before = done.count()
    time.sleep(WATCHED_SECONDS)
    return round((done.count() - before) / WATCHED_SECONDS, 1)


def measure(mendery, options):
    scenario = Scenario(mendery.home)
    scenario.add(*(town(key) for key in range(4000)))
    table = scenario.table([town(f"new-{key}") for key in range(50_000)])
    mendery.up(slots=2)
    time.sleep(3)
    alone, importing = _pace(), mendery.spawn("import", str(table), "--pipeline=towns")
    while Job.objects.count() == 4000:
        time.sleep(0.2)
    beside = _pace()
    assert importing.popen.poll() is None
    return {
        "pages_a_second_alone": alone,
        "pages_a_second_beside_an_import": beside,
        "rows_imported_a_second": round((Job.objects.count() - 4000) / WATCHED_SECONDS),
    }
