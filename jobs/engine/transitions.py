"""The one way in which a job's row changes: with its stage, its history and its event."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection

from jobs.accounts.actors import SYSTEM, Actor
from jobs.engine import holders, repair_periods, tracking, work
from jobs.models import Action, Event, Job, State, sets
from jobs.planning.contract import gates_of
from jobs.policy.stage import stage_of

# Only those that have changed are saved: SQLite rewrites every index on a column that is named.
COLUMNS = [field.attname for field in Job._meta.concrete_fields if not field.primary_key]


@contextmanager
def recorded(job: Job, action: Action, actor: Actor = SYSTEM, **columns: Any) -> Iterator[None]:
    """Save what the block does to a locked job, and write the event in the same transaction."""
    before = job.state
    yield
    if job.state != before:
        job.state_since = sets.now()
        columns |= {"from_state": before, "to_state": job.state}
        repair_periods.follow(job, before, by_a_person=actor is not SYSTEM)
        if not job.is_open:
            reason, ran = columns.get("reason", ""), before == State.RUNNING
            columns["changes"] = work.close(job, actor, reason, ran_to_its_end=ran)
    store(job, Event.build(action, actor, job=job, **columns))


def store(job: Job, event: Event | None = None) -> None:
    """Save a locked job, and the unsaved event that says why.

    A change to a tracked field gets its history row and its line in the audit log here, so that
    no caller can forget them. For the same reason a claim is freed here, if the job has come under
    a rule that excludes its holder.
    """
    assert connection.in_atomic_block or sets.pretends(), "A job changes only under its lock."
    if job.is_open:
        job.gates = gates_of(job)
    released = holders.free_if_excluded(job, SYSTEM)
    job.stage = stage_of(job)
    job.copy_for_lists()
    changes = tracking.unsaved_changes(job)
    sets.change(job, unsaved := job.unsaved(COLUMNS))
    if job.stored:  # From now on they are always written, since this may be rolled back.
        for name in unsaved:
            job.stored.pop(name, None)
    events = [event] if event else []
    if changes:
        events += tracking.write_history(job, changes, event)
    sets.add(*events, *filter(None, [released]))
