"""The same screens on SQLite, while an import and two workers write."""

from collections import defaultdict

from jobs.models import Failure, Job
from tests.benchmarks.console import screens
from tests.benchmarks.measuring import percentile_ms, sign_in, timed
from tests.benchmarks.seeding import run_the_sample
from tests.support.scenario import town


def measure(mendery, options):
    sample = run_the_sample(mendery.home)
    sample.grow_to(int(200_000 * options.scale))
    client, addresses = sign_in(mendery.web(), "editor", "editor"), screens()
    for address in addresses.values():
        timed(client.get, address)
    table = sample.scenario.table(
        [town(f"new-{key}") for key in range(int(200_000 * options.scale))]
    )
    mendery.up(slots=2)
    importing, waits = mendery.spawn("import", str(table), "--pipeline=towns"), defaultdict(list)
    for _ in range(20):
        for name, address in addresses.items():
            waits[name].append(timed(client.get, address)[0])
    new = Job.objects.filter(page__key__startswith="new-")
    logs = [each.log for each in mendery.processes]
    return {
        "p95_ms": {name: percentile_ms(each) for name, each in waits.items()},
        "import_ran_throughout": importing.popen.poll() is None,
        "imported_and_published": [new.count(), new.filter(state="completed").count()],
        "lock_errors": Failure.objects.filter(code="lock_contention").count()
        + sum(log.read_text().count("is locked") for log in logs),
        "bytes_per_job": sample.bytes_per_job,
    }
