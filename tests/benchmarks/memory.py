"""The largest process of each kind, while 100,000 jobs run."""

from jobs.models import State
from repair.queries.counting import JobSet
from tests.benchmarks.measuring import megabytes, sign_in, timed, wait_until_done
from tests.benchmarks.seeding import queue_empty_jobs
from tests.support.scenario import Scenario


def measure(mendery, options):
    count, sizes = int(100_000 * options.scale), {}
    queue_empty_jobs(Scenario(mendery.home), count)
    client = sign_in(mendery.web(), "editor", "editor")
    processes = {
        "web": mendery.processes[0],
        "scheduler": mendery.spawn("scheduler"),
        "worker": mendery.worker(2),
    }

    def look():
        done = JobSet.everything().count_by("state").get(State.COMPLETED, 0)
        if (fifth := f"{20 * (5 * done // count)}%") not in sizes or done == count:
            for address in ("/", "/jobs/", "/dashboard/"):
                timed(client.get, address)
            sizes[fifth] = {name: megabytes(process) for name, process in processes.items()}

    wait_until_done(look)
    look()
    return {"jobs": count, "megabytes": sizes}
