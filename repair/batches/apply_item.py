"""Applies a batch's operation to its jobs: the same for the preview and for the real thing."""

import logging
import time
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import F, Max, Prefetch, Q, QuerySet, prefetch_related_objects

from jobs.accounts.actors import Actor
from jobs.engine.locks import lock_jobs, lock_newest_job
from jobs.errors import Refusal
from jobs.models import (
    Action,
    Batch,
    BatchItem,
    Event,
    Job,
    Pipeline,
    PipelineVersion,
    Result,
    State,
    sets,
)
from jobs.models.event import Change
from jobs.models.job import CHANGED_SINCE_BACKUP
from jobs.models.states import MOVING
from jobs.publishing.revisions import live_revision, numbered
from repair.batches.operations import ON_PAGES, Operation, Undo

logger = logging.getLogger(__name__)
T = TypeVar("T")

SECONDS_LOCKED, SECONDS_PREPARING = 0.1, 0.3
CHANGED = "This job has changed since the preview."
SUPERSEDED = "This page has a later job."


class Logged(NamedTuple):
    """What a batch reads of one of its events."""

    id: int
    action: str
    changes: list[Change]


@dataclass(frozen=True)
class Applied:
    job: Job
    events: list[Logged]
    started: bool
    """It began a run, whose end is the result."""


def lock_batch(batch_id: int) -> Batch:
    """Lock and return a batch. Do so before locking any site, page or job."""
    return Batch.objects.select_for_update(no_key=True).get(pk=batch_id)


def actor_of(batch: Batch) -> Actor:
    """Return the batch's author as an actor, with the roles that they have now."""
    return Actor.of(batch.author, batch=batch.pk)


def newest_version() -> int:
    return PipelineVersion.objects.aggregate(newest=Max("id"))["newest"] or 0


def changed_pipeline(batch: Batch) -> Pipeline | None:
    """Return a pipeline that the remaining jobs would run in another version than was previewed."""
    waiting = batch.items.filter(result=Result.WAITING)
    changed = Pipeline.objects.filter(current__gt=batch.newest_version)
    return next((each for each in changed if waiting.filter(job__pipeline=each).exists()), None)


def in_order(items: QuerySet[BatchItem], *, with_jobs: bool = True) -> QuerySet[BatchItem]:
    """Load what applying these items reads. Their jobs are only for work before the lock."""
    items = items.annotate(page_id=F("job__page")).order_by("position")
    if not with_jobs:
        return items
    pipelines = Prefetch("job__pipeline", Pipeline.objects.defer("definition"))
    return items.select_related("job__page", "job__failure").prefetch_related(pipelines)


def prepare(operation: Operation, actor: Actor, items: Sequence[BatchItem]) -> Sequence[BatchItem]:
    """Do the operation's rendering, before any lock. Return the items that there was time for."""
    if not operation.prepares:
        return items
    for item in items:
        item.job.page.pipeline = item.job.pipeline
    deadline = time.monotonic() + SECONDS_PREPARING
    with sets.together([item.job.page_id for item in items]):
        for done, item in enumerate(items, 1):
            item.prepared = or_why_not(item, partial(operation.prepare, actor, item.job))
            if time.monotonic() > deadline:
                return items[:done]
    return items


def apply_items(
    batch: Batch, operation: Operation, actor: Actor, items: Sequence[BatchItem]
) -> list[Applied | str]:
    """Apply the operation to the first of these prepared items, in the caller's transaction.

    It takes as many as leave the locks short. For each it returns what was done, or why not.
    """
    items = items[: operation.chunk]
    deadline, results = time.monotonic() + SECONDS_LOCKED, list[Applied | str]()
    jobs = lock_jobs({item.job_id: vars(item)["page_id"] for item in items}, "failure")
    load_people(jobs)
    touched = set[int]()
    with sets.together([job.page_id for job in jobs]):
        for item, job in zip(items, jobs, strict=True):
            if job.page_id in touched or (results and time.monotonic() > deadline):
                break
            touched.add(job.page_id)
            apply = apply_item if is_plain(operation, item, job) else transaction.atomic(apply_item)
            results.append(or_why_not(item, partial(apply, batch, operation, actor, item, job)))
    applied = {each.job.pk: each for each in results if isinstance(each, Applied)}
    events = batch.events.filter(job__in=applied).order_by("id")
    for job_id, *logged in events.values_list("job", *Logged._fields):
        applied[job_id].events.append(Logged(*logged))
    return results


def load_people(jobs: Sequence[Job]) -> None:
    for person in ("claimed_by", "routed_to"):
        prefetch_related_objects([job for job in jobs if getattr(job, f"{person}_id")], person)


def is_plain(operation: Operation, item: BatchItem, job: Job) -> bool:
    """Say whether any refusal of this item comes before its first write."""
    needs_a_persons_word = job.awaits_decision or job.page.differs_from_backup
    is_as_seen = job.is_open and not _has_changed(job, item)
    return operation.writes_last and is_as_seen and not needs_a_persons_word


def apply_item(
    batch: Batch, operation: Operation, actor: Actor, item: BatchItem, job: Job
) -> Applied:
    job = _job_to_act_on(batch, operation, item, job)
    if isinstance(item.prepared, str):
        raise Refusal(item.prepared)
    before = copy(job)
    job = operation.apply_to(item, actor, job, batch.reason)
    started = job.is_moving and (job.pk, job.run) != (before.pk, before.run)
    if started and (before.code == CHANGED_SINCE_BACKUP or before.page.differs_from_backup):
        chosen_by = batch.selection.get("filter", {})
        named = [chosen_by.get("code"), *chosen_by.get("cause", "").split(":")]
        if not (before.in_repair and before.code in named):
            raise Refusal("It would replace what the site has. Choose such jobs by their cause.")
    elif started and before.awaits_decision:
        raise Refusal("A person must look whether its last write arrived before it runs again.")
    passed_its_gates = job.is_moving and before.state == State.AWAITING_REVIEW
    return Applied(job, [], started or passed_its_gates)


def or_why_not(item: BatchItem, work: Callable[[], T]) -> T | str:
    """Return the result of `work`, or why it could not be done.

    One job that cannot be handled must not keep the rest waiting for ever.
    """
    try:
        return work()
    except Refusal as refusal:
        return str(refusal)
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        logger.exception("%s could not be handled.", item)
        return "Mendery met an unexpected error, which is in the scheduler's log."


def _job_to_act_on(batch: Batch, operation: Operation, item: BatchItem, job: Job) -> Job:
    """Return the item's locked job, or refuse if it is no longer what the preview showed.

    An operation on pages follows its page to the newest job, if the change does not concern it.
    """
    superseded = not job.is_open and job.page.jobs.filter(pk__gt=job.pk).exists()
    changed = _has_changed(job, item)
    if not (changed or superseded):
        return job
    newest = lock_newest_job(job.page_id)
    was_newest = not job.page.jobs.filter(pk__gt=job.pk, created_at__lt=batch.created_at).exists()
    if was_newest and isinstance(operation, (*ON_PAGES, Undo)):
        since = Event.objects.filter(job__page=job.page_id, at__gte=batch.created_at)
        if _shows_the_same(newest, since) if operation.hides else _only_rechecked(newest, since):
            return newest
        if isinstance(operation, Undo) and operation.reaches_readers(job) and _only_went_on(since):
            return newest
    raise Refusal(CHANGED if changed else SUPERSEDED)


def _shows_the_same(newest: Job, since: QuerySet[Event]) -> bool:
    """Say whether these events have left the page's live text as it was, and nobody restored it.

    Nothing else stops hiding, which goes ahead of any open job.
    """
    if since.filter(action=Action.RESTORED).exists():
        return False
    if (first := since.filter(action=Action.PUBLISHED).order_by("id").first()) is None:
        return True
    earlier = Event.objects.filter(job__page=newest.page_id, action=first.action, pk__lt=first.pk)
    then, now = earlier.order_by("id").last(), live_revision(newest.page)
    return bool(
        then and now and numbered(newest.page, then.detail["revision"]).fields == now.fields
    )


def _only_rechecked(newest: Job, since: QuerySet[Event]) -> bool:
    """Say whether these events are monitoring's alone: no person has acted, and no job has run."""
    by_people = since.filter(automatic=False).exclude(action=Action.RECHECK_ASKED)
    ran = since.filter(action__in=[Action.STARTED, Action.PUBLISHED, Action.SOURCE_CHANGED])
    return newest.rechecks and not (by_people.exists() or ran.exists())


def _only_went_on(since: QuerySet[Event]) -> bool:
    """Say whether these events only carried a job on its way, which is what an undo is to stop."""
    by_people = Q(automatic=False) & ~Q(action__in=[Action.APPROVED, Action.RECHECK_ASKED])
    return not since.filter(by_people | Q(action=Action.SOURCE_CHANGED)).exists()


def _has_changed(job: Job, item: BatchItem) -> bool:
    """Say whether the job has changed since it was selected.

    A job that was under way, and still is, has not changed by moving.
    """
    same_lane = job.state == item.seen_state or (job.is_moving and item.seen_state in MOVING)
    return not same_lane or (job.version, job.run) != (item.seen_version, item.seen_run)
