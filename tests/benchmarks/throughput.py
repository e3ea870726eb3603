"""Jobs of eight empty steps on two worker processes, with all of them queued beforehand."""

import os
import subprocess
import sys
import time

import redis

from jobs.models import Attempt, Job
from tests.benchmarks.measuring import note, wait_until_done
from tests.benchmarks.seeding import queue_empty_jobs
from tests.support.world import World

BASELINES = "tests.benchmarks.baselines"


def rate(ends):
    """Over the middle four fifths, so that starting up counts for nobody."""
    ends = sorted(ends)
    middle = ends[len(ends) // 10 : -len(ends) // 10]
    return round((len(middle) - 1) / (middle[-1] - middle[0]), 1)


def ours(mendery, count, name):
    queue_empty_jobs(World(mendery.home), count, [f"{name}_{n}" for n in range(8)], name)
    processes = [mendery.spawn("scheduler"), mendery.worker(2)]
    wait_until_done()
    for process in processes:
        process.kill()
    done = Job.objects.filter(pipeline__name=name, state="completed")
    assert Attempt.objects.filter(job__in=done).count() == 8 * count
    return rate(moment.timestamp() for moment in done.values_list("closed_at", flat=True))


def theirs(mendery, count, start, **env):
    env = os.environ | mendery.env | env
    del env["DJANGO_SETTINGS_MODULE"]
    ends = redis.Redis.from_url(env["MENDERY_BROKER_URL"])
    ends.flushall()

    def run(*arguments):
        return subprocess.Popen(
            [sys.executable, "-m", *map(str, arguments)], env=env, stdout=subprocess.DEVNULL
        )

    processes = start(run, count)
    try:
        while ends.llen("ends") < count:
            assert any(process.poll() is None for process in processes)
            time.sleep(0.5)
    finally:
        for process in processes:
            process.terminate()
            process.wait()
    return rate(map(float, ends.lrange("ends", 0, -1)))


def celery(run, count):
    assert run(BASELINES, "chains", count).wait() == 0
    return [
        run(
            "celery",
            "-A",
            BASELINES,
            "worker",
            "--concurrency=2",
            "--without-gossip",
            "--without-mingle",
        )
    ]


def dbos(run, count):
    assert run(BASELINES, "workflows", 0).wait() == 0  # It makes its tables.
    return [run(BASELINES, "workflows", count // 2) for _ in range(2)]


def measure(mendery, options):
    count, rates = 2 * int(1000 * options.scale), {}
    for name, work in {
        "mendery": lambda: ours(mendery, count, "empty"),
        "mendery_recording_each_step_first": lambda: ours(
            mendery, count // 8, "empty_recorded_first"
        ),
        "celery_storing": lambda: theirs(mendery, count // 8, celery, STORE_RESULTS="1"),
        "celery_bare": lambda: theirs(mendery, count // 2, celery),
        "dbos": lambda: theirs(mendery, count // 2, dbos),
    }.items():
        rates[name] = work()
        note(f"{name}: {rates[name]} jobs a second")
    baselines = ("celery_storing", "celery_bare", "dbos")
    return {
        "jobs_a_second": rates,
        "times": {n: round(rates["mendery"] / rates[n], 2) for n in baselines},
    }
