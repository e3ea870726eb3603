"""Tells apart the jobs in `retry_wait`, which the console shows under three statuses."""

from django.db.models import Q

from jobs.engine.replanning import SCHEDULED
from jobs.models import State

WAITS = {
    "retrying": Q(state=State.RETRY_WAIT, failure__isnull=False, waiting_on=""),
    "turned_away": Q(state=State.RETRY_WAIT) & ~Q(waiting_on=""),
    "scheduled": SCHEDULED,
}


def with_status(name: str) -> Q:
    """Return the condition for a state, or for one of the `WAITS`."""
    return WAITS.get(name, Q(state=name))
