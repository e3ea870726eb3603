import math
import subprocess
import sys
import time

from jobs.models import Job, Lease
from repair.operations.accounts import add_account
from tests.support.pages import signed_in


def note(text):
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)


def sign_in(address, name, *roles):
    return signed_in(address, name, add_account(name, roles, "For a benchmark."))


def timed(request, *arguments, **options):
    start = time.perf_counter()
    response = request(*arguments, **options)
    assert response.status_code in (200, 302), (arguments, response.status_code)
    return time.perf_counter() - start, response


def percentile_ms(seconds, share=0.95):
    return round(1000 * sorted(seconds)[math.ceil(share * len(seconds)) - 1])


def p95_of(client, address, times=20):
    """The first request is left out: it compiles the templates."""
    return percentile_ms([timed(client.get, address)[0] for _ in range(times + 1)][1:])


def megabytes(process):
    """Resident, of the largest among the process and its children."""
    listed = subprocess.check_output(["ps", "-A", "-o", "pgid=,rss="], text=True).splitlines()
    sizes = (int(rss) for group, rss in map(str.split, listed) if int(group) == process.popen.pid)
    return round(max(sizes) / 1024)


def wait_until_done(each_second=lambda: None):
    while Job.objects.filter(due_at__isnull=False).exists() or Lease.objects.exists():
        each_second()
        time.sleep(1)
