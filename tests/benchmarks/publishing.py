"""A table of cities to a static site, on the default set-up, from the import to the last page."""

import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

from django.db import connection

from jobs.models import Job
from tests.benchmarks.measuring import megabytes, wait_until_done
from tests.support.scenario import Scenario

TEMPLATES = {
    "title": "{{ name }}, {{ country }}",
    "path": "/{{ country | slug }}/{{ name | slug }}/",
    "body": "{{ name }} is a city in {{ subcountry }}, {{ country }}.\n\n## Where it is\n\n"
    "- Region: {{ subcountry }}\n- Country: {{ country }}\n",
}


def measure(mendery, options):
    scenario = Scenario(mendery.home)
    scenario.apply(key="geonameid", required=["name", "country", "subcountry"], templates=TEMPLATES)
    made_up = (
        {"name": f"City {n}", "country": f"Land {n // 150}", "subcountry": "North", "geonameid": n}
        for n in range(int(34_000 * options.scale))
    )
    table = Path(options.file) if options.file else scenario.table(list(made_up))
    processes = {"scheduler": mendery.spawn("scheduler"), "worker": mendery.worker(2)}
    peak = Counter()
    began = time.monotonic()
    processes["import"] = importing = mendery.spawn("import", str(table), "--pipeline=towns")
    while importing.popen.poll() is None:
        peak |= {name: megabytes(process) for name, process in processes.items()}
        time.sleep(1)
    imported = time.monotonic() - began
    wait_until_done()
    mendery.settle()
    seconds = time.monotonic() - began
    ends = sorted(Job.objects.values_list("state_since", flat=True))
    tenths = [
        (b - a).total_seconds()
        for a, b in pairwise(ends[(len(ends) - 1) * n // 10] for n in range(11))
    ]
    return {
        "jobs": dict(Counter(Job.objects.values_list("state", flat=True))),
        "seconds_to_import": round(imported),
        "seconds": round(seconds),
        "pages_a_second": round(len(ends) / seconds, 1),
        "seconds_for_each_tenth": [round(each) for each in tenths],
        "last_tenth_against_second": round(tenths[-1] / tenths[1], 2),
        "peak_megabytes_while_importing": dict(peak),
        "bytes_per_job": Path(connection.settings_dict["NAME"]).stat().st_size // len(ends),
    }
