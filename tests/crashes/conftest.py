import pytest

from jobs.models import Job

LEASE_SECONDS = 3
QUICK_RETRIES = {"base_seconds": 0.05, "cap_seconds": 0.5}


@pytest.fixture
def mendery(mendery, cms):
    """With short leases. The CMS comes first, so that the processes inherit its secret."""
    mendery.env["MENDERY_LEASE_SECONDS"] = str(LEASE_SECONDS)
    return mendery


@pytest.fixture
def cms(cms, scenario):
    """It applies every request, so that any write that Mendery repeats is counted."""
    cms.naive = True
    scenario.use_webhook(cms, timeout=100)
    scenario.apply(retry=QUICK_RETRIES)
    return cms


def executions(scenario):
    log = scenario.home / "executions"
    return log.read_text().split() if log.exists() else []


def states():
    return set(Job.objects.values_list("state", flat=True))
