"""Applies a batch's operation to its jobs without changing them, to see what it would do."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.db.sqlite_yield import let_a_waiting_writer_in
from jobs.engine.preview import Preview, preview
from jobs.models import Action, Batch, BatchItem, Event, Override, sets
from jobs.planning.plan import Plan
from repair.batches.apply_item import (
    Applied,
    Logged,
    actor_of,
    apply_item,
    apply_items,
    in_order,
    is_plain,
    load_people,
    or_why_not,
    prepare,
)
from repair.batches.operations import Operation, operation_of


@dataclass(frozen=True)
class Rehearsal:
    applied: Applied
    plan: Plan | None
    """None if the operation made no edit and started no run."""

    @cached_property
    def preview(self) -> Preview | None:
        """The job's quick steps, run in memory once any locks are gone."""
        return preview(self.plan, as_queued=self.applied.started) if self.plan else None


def rehearse(
    batch: Batch, operation: Operation, actor: Actor, items: Sequence[BatchItem]
) -> Iterator[Rehearsal | str]:
    """Yield what would become of each of the first of these items, or why it would be skipped."""

    def some(first: Sequence[BatchItem]) -> list[Rehearsal | str]:
        arguments = batch, operation, actor, first
        return _in_memory(*arguments) or _rolled_back(*arguments)

    items = prepare(operation, actor, items)
    while items:
        tried = or_why_not(items[0], partial(some, items))
        if isinstance(tried, str):  # Only the job that cannot be planned is to be skipped.
            alone = or_why_not(items[0], partial(some, items[:1]))
            tried = [alone] if isinstance(alone, str) else alone
        yield from tried
        items = items[len(tried) :]


def preview_of(batch: Batch, item: BatchItem) -> Preview | None:
    """Return what the batch would make of one item's page."""
    items = list(in_order(batch.items.filter(pk=item.pk)))
    [tried] = rehearse(batch, operation_of(batch), actor_of(batch), items)
    return None if isinstance(tried, str) else tried.preview


def _in_memory(
    batch: Batch, operation: Operation, actor: Actor, items: Sequence[BatchItem]
) -> list[Rehearsal | str]:
    """Rehearse the first items for as long as that takes neither a lock nor a write."""
    tried = list[Rehearsal | str]()
    load_people([item.job for item in items])
    with sets.together([item.job.page_id for item in items]), suppress(sets.WouldWrite):
        for item in items:
            if not is_plain(operation, item, job := copy(item.job)):
                break
            job.page = copy(job.page)
            job.remember()
            with sets.pretending() as rows:
                applied = or_why_not(item, partial(apply_item, batch, operation, actor, item, job))
            tried.append(applied if isinstance(applied, str) else _with_unsaved(applied, rows))
    return tried


def _with_unsaved(applied: Applied, rows: Sequence[object]) -> Rehearsal:
    events = (row for row in rows if isinstance(row, Event) and row.batch_id)
    applied.events.extend(Logged(0, event.action, event.changes) for event in events)
    if not _has_a_plan(applied):
        return Rehearsal(applied, None)
    plan = Plan.load(applied.job)
    plan.overrides |= {row.field: row for row in rows if isinstance(row, Override)}
    return Rehearsal(applied, plan)


def _rolled_back(
    batch: Batch, operation: Operation, actor: Actor, items: Sequence[BatchItem]
) -> list[Rehearsal | str]:
    with transaction.atomic():
        results = apply_items(batch, operation, actor, items)
        jobs = [each.job for each in results if isinstance(each, Applied) and _has_a_plan(each)]
        plans = {plan.job.pk: plan for plan in Plan.load_all(jobs)} if jobs else {}
        _leave_out_what_is_carried_on(batch, results)
        transaction.set_rollback(True)
    let_a_waiting_writer_in()
    return [r if isinstance(r, str) else Rehearsal(r, plans.get(r.job.pk)) for r in results]


def _leave_out_what_is_carried_on(batch: Batch, results: Sequence[Applied | str]) -> None:
    """Drop the changes that closing a job has made, and the page's next job has taken back."""
    closed = {r.job.page_id: r for r in results if isinstance(r, Applied) and not r.job.is_open}
    carried_on = batch.events.filter(action=Action.SOURCE_CHANGED, job__page__in=closed)
    for page, changes in carried_on.values_list("job__page", "changes"):
        back = [(change["field"], change["new"]) for change in changes]
        for event in closed[page].events:
            event.changes[:] = [c for c in event.changes if (c["field"], c["old"]) not in back]


def _has_a_plan(applied: Applied) -> bool:
    return applied.started or any(event.action == Action.EDITED for event in applied.events)
