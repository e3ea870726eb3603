"""Notices changes to a job's tracked fields, and puts them in words for its history and events."""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Any

from jobs.accounts.actors import SYSTEM
from jobs.accounts.models import User
from jobs.content.fields import default_label
from jobs.models import Action, Event, Job, Priority, sets
from jobs.models.event import ABOUT_THE_JOB, Change, changes_between
from jobs.planning.contract import contract_of
from jobs.policy.owners import named_owners
from jobs.policy.routing import routing_rule
from jobs.values import Value, as_text

History = Job.history.model  # Each use of `Job.history` makes a new class of manager.
TRACKED = {field.name: field.attname for field in History.tracked_fields if not field.primary_key}
# Rules work these out, often long after a person changed the rule and while another person acts.
DERIVED = {
    "owner": Action.OWNER_CHANGED,
    "priority": Action.REPRIORITISED,
    "gates": Action.GATES_CHANGED,
}
TERM = "terms."


def readable(row: Any, names: Collection[str] = TRACKED) -> dict[str, Value]:
    """Give the tracked fields of a job, or of one of its history rows, with no id or digest."""
    values: dict[str, Value] = {}
    for name in names:
        value = _owner_of(row) if name == "owner" else getattr(row, name)
        if name == "terms":
            values |= {TERM + term: each for term, each in value.items()}
        elif name == "waivers":
            for code, field, _digest in value:
                values.setdefault(f"waived_{code}", []).append(default_label(field))
        elif name == "priority":
            values[name] = Priority(value).name.lower()
        else:
            values[name] = value if isinstance(value, list | None) else str(value)
    return values


def _owner_of(row: Any) -> Value:
    return sets.once(User, row.owner_id, lambda: row.owner)


def unsaved_changes(job: Job) -> list[Change]:
    """List what a save would change of the tracked fields.

    It takes no query at the first save of a locked job, or while they are as they were then.
    """
    if not (columns := job.unsaved(TRACKED.values())):
        return []
    names, loaded = [name for name in TRACKED if TRACKED[name] in columns], job.stored or {}
    if loaded.keys() >= {*columns}:
        stored = Job(**{column: loaded[column] for column in columns})
    else:
        stored = Job.objects.only(*names).get(pk=job.pk)
    names = [n for n in names if getattr(stored, TRACKED[n]) != getattr(job, TRACKED[n])]
    return changes_between(readable(stored, names), readable(job, names))


def write_history(job: Job, changes: Sequence[Change], event: Event | None) -> list[Event]:
    """Write the job's history row, and return the further events that these changes need.

    An event about the job's own terms takes the changes in. No other does: undo and the rules for
    reviewers read its changes as fields of the page, which may have an "owner" of its own.
    """
    untold = list(changes)
    if event and event.action in ABOUT_THE_JOB:
        untold = _add_to(event, changes)
    further = [_derived_event(job, change) for change in untold if change["field"] in DERIVED]
    if chosen := [_as_told(change) for change in untold if change["field"] not in DERIVED]:
        further.insert(0, _chosen_event(job, chosen, event))
    signed = [event] if event and len(untold) < len(changes) else further
    as_saved, reason = copy(job), " ".join(map(_reason_of, signed))
    vars(as_saved).update(_history_user=signed[0].user, _change_reason=reason)
    sets.later(_record, History, as_saved)
    return further


def _record(history: object, jobs: list[Job]) -> None:
    Job.history.bulk_history_create(jobs, update=True)


def _add_to(event: Event, changes: Sequence[Change]) -> list[Change]:
    """Add what the event does not list yet, and return what it cannot answer for.

    A contract may ask for one priority while the job, having waited, gets another. A gate that the
    event does not list came from the pipeline, and was only noticed now.
    """
    listed, left = {change["field"]: change for change in event.changes}, []
    for change in changes:
        name = change["field"]
        if name not in DERIVED:
            told = _as_told(change)
            listed.setdefault(told["field"], told)
        elif name in listed and as_text(listed[name]["new"]) == as_text(change["new"]):
            listed[name] = {**listed[name], "old": change["old"]}
        elif name in listed or name == "gates":
            left.append(change)
        else:
            listed[name] = change
    event.changes = list(listed.values())
    return left


def _as_told(change: Change) -> Change:
    return Change(field=change["field"].removeprefix(TERM), old=change["old"], new=change["new"])


def _chosen_event(job: Job, changes: Sequence[Change], cause: Event | None) -> Event:
    """Make the event for what no rule works out, in the name of whoever was acting."""
    event = Event.build(Action.CONTRACT_CHANGED, SYSTEM, job=job, changes=changes)
    if cause:
        for name in ("actor", "user", "automatic", "batch_id", "reason"):
            setattr(event, name, getattr(cause, name))
    return event


def _derived_event(job: Job, change: Change) -> Event:
    name = change["field"]
    if name == "owner":
        reason = _why_this_owner(job)
    elif name == "priority":
        reason = job.priority_reason or "Its pipeline's usual priority applies."
    else:
        reason = "Its pipeline, or a change to its page, calls for these reviews."
    return Event.build(DERIVED[name], SYSTEM, job=job, reason=reason, changes=[change])


def _why_this_owner(job: Job) -> str:
    if job.owner is None:
        if named := named_owners(job, contract_of(job).owner):
            return f"{named[0]} may not repair this job."
        return "No rule or assignment names an active owner now."
    if job.owner != job.routed_to:
        return f"Its assignment names {job.owner}."
    rule = routing_rule(job)
    which = f"The rule {rule}" if rule and rule.person == job.owner else "A rule"
    return f"{which} names {job.owner}."


def _reason_of(event: Event) -> str:
    return event.reason or f"{event.get_action_display().capitalize()}."
