"""Jobs of eight empty steps on two worker processes, with all of them queued beforehand."""

import os
import subprocess
import sys
import time

import redis

from jobs.models import Attempt, Job
from tests.benchmarks.measuring import note, wait_until_done
from tests.benchmarks.seeding import queue_empty_jobs
from tests.support.scenario import Scenario

BASELINES = "tests.benchmarks.baselines"


def rate(count, moments):
    """From the first step to the last, so that starting up counts for nobody."""
    moments = list(moments)
    return round(count / (max(moments) - min(moments)), 1)


def ours(mendery, count, name):
    queue_empty_jobs(Scenario(mendery.home), count, [f"{name}_{n}" for n in range(8)], name)
    processes = [mendery.spawn("scheduler"), mendery.worker(2)]
    wait_until_done()
    for process in processes:
        process.kill()
    done = Job.objects.filter(pipeline__name=name, state="completed")
    starts = Attempt.objects.filter(job__in=done).values_list("started_at", flat=True)
    assert len(starts) == 8 * count
    return rate(count, (moment.timestamp() for moment in starts))


def theirs(mendery, count, start, **env):
    env = os.environ | mendery.env | env
    del env["DJANGO_SETTINGS_MODULE"]
    moments = redis.Redis.from_url(env["MENDERY_BROKER_URL"])
    moments.flushall()

    def run(*arguments):
        return subprocess.Popen(
            [sys.executable, "-m", *map(str, arguments)], env=env, stdout=subprocess.DEVNULL
        )

    processes = start(run, count)
    try:
        while moments.llen("moments") < 2 * count:
            assert any(process.poll() is None for process in processes)
            time.sleep(0.5)
    finally:
        for process in processes:
            process.terminate()
            process.wait()
    return rate(count, map(float, moments.lrange("moments", 0, -1)))


def celery(run, count):
    assert run(BASELINES, "chains", count).wait() == 0
    options = ("--concurrency=2", "--without-gossip", "--without-mingle")
    return [run("celery", "-A", BASELINES, "worker", *options)]


def dbos(run, count):
    assert run(BASELINES, "workflows", 0).wait() == 0  # It makes its tables.
    return [run(BASELINES, "workflows", count // 2) for _ in range(2)]


def measure(mendery, options):
    count, rates = 16 * int(200 * options.scale), {}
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
