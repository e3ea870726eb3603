"""One batch over a whole queue, with real processes, while an editor uses the console."""

import statistics
import subprocess
import sys
import time
from collections import defaultdict

from django.db import connection, transaction
from django.db.models import OuterRef
from django.utils import timezone

from jobs.models import Attempt, Batch, Failure, Job, Page, State
from repair.batches.report import Tally
from repair.operations.accounts import add_account
from tests.support.pages import form_data, signed_in
from tests.support.world import World

SECONDS_BETWEEN_LOOKS = 5


def seed(pipeline, number):
    """Jobs that stopped on an outage, written straight to the tables. A re-run cures each."""
    now, cause = timezone.now(), {"step": "validate", "run": 1}
    for start in range(0, number, 2000):
        with transaction.atomic():
            pages = Page.objects.bulk_create(
                Page(
                    site=pipeline.site,
                    pipeline=pipeline,
                    key=str(key),
                    place=key,
                    title=f"Town {key}",
                    source={"title": f"Town {key}", "body": f"Town {key} is in Kent."},
                )
                for key in range(start, min(start + 2000, number))
            )
            jobs = Job.objects.bulk_create(Job(page=page, pipeline=pipeline) for page in pages)
            ran = {"started_at": now, "finished_at": now, "pipeline_version": pipeline.current}
            attempts = Attempt.objects.bulk_create(
                Attempt(job=job, outcome="failed", **ran, **cause) for job in jobs
            )
            outage = {"code": "timeout", "message": "No answer.", "problems": [], "attempts": 6}
            flags = {"retryable": True, "uncertain": False, "spent_retry": True}
            Failure.objects.bulk_create(
                Failure(attempt=a, job=a.job, first_at=now, last_at=now, **outage, **flags, **cause)
                for a in attempts
            )
    Job.objects.update(
        state=State.FAILED_TRANSIENT,
        step="validate",
        due_at=None,
        stuck_at=now,
        failure=Failure.objects.filter(job=OuterRef("pk")).values("id")[:1],
    )
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE" if connection.vendor == "postgresql" else "ANALYZE")


def megabytes(process):
    """Of the process and its children."""
    listed = subprocess.check_output(["ps", "-A", "-o", "pgid=,rss="], text=True).splitlines()
    sizes = (int(rss) for group, rss in map(str.split, listed) if int(group) == process.popen.pid)
    return round(sum(sizes) / 1024)


def timed(request, *arguments, **options):
    start = time.perf_counter()
    response = request(*arguments, **options)
    assert response.status_code in (200, 302), response.text
    return time.perf_counter() - start, response


def measure(mendery, options):
    number = options.jobs
    pipeline = World(mendery.home).apply(steps=["validate"], required=[], templates={})
    seed(pipeline, number)
    editor = signed_in(mendery.web(), "editor", add_account("editor", ["editor"], "Benchmark."))
    processes = {"scheduler": mendery.spawn("scheduler"), "worker": mendery.worker(1)}

    form = form_data(editor.get("/batches/new/"), "form.batch")
    form |= {"action": options.action, "reason": "It is back."}
    frozen, response = timed(editor.post, "/batches/new/", data=form)
    address, batch = response.headers["Location"], Batch.objects.get()
    accepted, _ = timed(editor.post, address, data=form | {"do": "start"})

    screens = {"queue": "/", "causes": "/causes/", "batch": address, "job": f"/jobs/{number}/"}
    began, waits, memory = time.monotonic(), defaultdict(list), {}
    while Batch.objects.filter(state="running").exists():
        time.sleep(SECONDS_BETWEEN_LOOKS)
        for name, screen in screens.items():
            waits[name].append(timed(editor.get, screen)[0] * 1000)
        ended = Tally.of(batch).ended
        if (tenth := f"{10 * (10 * ended // number)}%") not in memory:
            memory[tenth] = {name: megabytes(process) for name, process in processes.items()}
            print(f"{ended:,} done: {memory[tenth]} MB", file=sys.stderr)
    return {
        "action": batch.action,
        "jobs": batch.total,
        "seconds_to_freeze": round(frozen, 2),
        "seconds_to_start": round(accepted, 2),
        "seconds_to_run": round(time.monotonic() - began),
        "report": Tally.of(batch).summary,
        "megabytes": memory,
        "median_and_p95_ms": {
            name: [round(statistics.median(each)), round(sorted(each)[int(0.95 * len(each))])]
            for name, each in waits.items()
        },
    }
