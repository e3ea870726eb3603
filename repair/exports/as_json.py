"""Jobs and batches as scripts see them. The keys are part of the public interface."""

from collections.abc import Iterable, Iterator
from datetime import date

from django.db.models import Model

from jobs.content.fields import is_internal
from jobs.content.reported import field_and_place
from jobs.engine import work
from jobs.models import (
    Attempt,
    Batch,
    BatchItem,
    Event,
    Failure,
    Finding,
    Job,
    Measurement,
    ModelSuggestion,
    Notification,
    Override,
    Priority,
    Review,
    Work,
)
from jobs.models.blob import unpack
from jobs.planning.disagreements import stamp_of
from jobs.planning.plan import Plan
from jobs.planning.work import noticeable
from jobs.policy.reviewers import standings
from repair.alerts.wording import whole_url
from repair.batches.report import Tally, heading_of
from repair.batches.sampling import BY_HAND
from repair.exports import json_keys as keys
from repair.queries.causes import Cause
from repair.queries.threads import Displayed, Placed, placed_threads


def job_summary(job: Job) -> keys.JobSummary:
    page = job.page
    return {
        "id": job.pk,
        "pipeline": job.pipeline.name,
        "task": _name(job.task),
        "key": page.key,
        "title": page.title,
        "state": job.state,
        "stage": job.stage,
        "step": job.step or None,
        "priority": Priority(job.priority).name.lower(),
        "owner": _name(job.owner),
        "claimed_by": _name(job.claimed_by),
        "version": job.version,
        "page": {"path": page.path or None, "url": page.url or None, "visibility": page.visibility},
        "failure": _failure(job.failure, job) if job.failure else None,
    }


def job_detail(job: Job) -> keys.JobOut:
    plan = Plan.load(job)
    return {
        **job_summary(job),
        "fields": {name: value for name, value in plan.fields().items() if not is_internal(name)},
        "overrides": {name: override.value for name, override in plan.overrides.items()},
        "disagreements": list(
            map(disagreement_json, job.page.overrides.filter(is_disputed=True).order_by("field"))
        ),
        "pending": _work(work.pending_in(job) if job.is_open else []),
        "set_aside": _work(job.work.set_aside()),
        "team": _name(job.team),
        "contract": plan.contract.model_dump(),
        "priority_reason": job.priority_reason,
        "content_stamp": plan.content_stamp(),
        "reviews": [
            _review(each) for each in job.reviews.select_related("reviewer").order_by("id")
        ],
        "threads": list(map(_thread, placed_threads(Displayed(plan)))),
        "pending_gates": [
            {"gate": name, "authors": sorted(each.authors), "approvers": each.approvers}
            for name, each in (standings(plan) if job.is_open else {}).items()
        ],
        "findings": [_finding(each) for each in job.page.findings.order_by("id")],
        "measurements": list(map(_measurement, job.page.measurements.order_by("until", "id"))),
        "suggestions": [_suggestion(each) for each in job.suggestions.order_by("id")],
        "attempts": list(_attempts(job)),
        "events": [event_json(event) for event in job.events.order_by("id")],
    }


def _failure(failure: Failure, job: Job) -> keys.FailureOut:
    return {
        "code": failure.code,
        "type": failure.type,
        "class": failure.failure_class,
        "step": failure.step,
        "message": failure.summary,
        "fields": failure.fields,
        "problems": failure.problems,
        "retryable": failure.retryable,
        "attempts": failure.attempts,
        "first_at": failure.first_at.isoformat(),
        "last_at": failure.last_at.isoformat(),
        "dependency": failure.dependency or None,
        "endpoint": failure.endpoint or None,
        "correlation_id": str(job.correlation_id),
    }


def _attempts(job: Job) -> Iterator[keys.AttemptOut]:
    found = job.attempts.select_related("failure", "pipeline_version").order_by("id")
    attempts: list[Attempt] = list(found)
    values = iter(unpack(*(packed for a in attempts for packed in (a.input, a.output))))
    for attempt in attempts:
        failure = getattr(attempt, "failure", None)
        yield {
            "step": attempt.step,
            "run": attempt.run,
            "outcome": attempt.outcome,
            "input": next(values),
            "output": next(values),
            "failure": failure and _failure(failure, job),
            "warnings": attempt.warnings,
            "usage": attempt.usage,
            "pipeline_version": attempt.pipeline_version.number,
            "worker": attempt.worker,
            "started_at": attempt.started_at.isoformat(),
            "finished_at": _time(attempt.finished_at),
        }


def _work(changes: Iterable[Work]) -> list[keys.WorkOut]:
    return [
        {"field": c.field, "old": c.old, "new": c.new, "layer": c.layer, "author": c.author}
        for c in noticeable(changes)
    ]


def _review(review: Review) -> keys.ReviewOut:
    return {
        "gate": review.gate,
        "decision": review.decision,
        "reviewer": review.reviewer.username,
        "at": review.at.isoformat(),
        "note": review.note,
        "own_work": review.own_work,
        "partial": review.partial,
        "sample": review.sample,
    }


def _thread(placed: Placed) -> keys.ThreadOut:
    thread, (first, *replies) = placed.thread, map(_comment, placed.comments)
    return {
        "id": thread.pk,
        "field": thread.field,
        "quote": thread.quote,
        **first,
        "replacement": thread.replacement,
        "status": placed.status,
        "settled_by": None if placed.is_open else thread.settled_by,
        "passage": placed.passage,
        "now": placed.now if placed.span else None,
        "replies": replies,
    }


def _comment(event: Event) -> keys.CommentOut:
    return {"author": event.actor, "at": event.at.isoformat(), "text": event.reason}


def _finding(finding: Finding) -> keys.FindingOut:
    return {
        "code": finding.code,
        "messages": [each["message"] for each in finding.problems],
        "dismissed": not finding.live_problems,
        "first_at": finding.first_at.isoformat(),
    }


def _measurement(measured: Measurement) -> keys.MeasurementOut:
    return {
        "since": _time(measured.since),
        "until": measured.until.isoformat(),
        "url": measured.url,
        "clicks": measured.clicks,
        "impressions": measured.impressions,
        "position": measured.position,
    }


def _suggestion(suggestion: ModelSuggestion) -> keys.SuggestionOut:
    return {
        "id": suggestion.pk,
        "ask": suggestion.ask,
        "values": suggestion.values,
        "terms": suggestion.terms,
        "usage": suggestion.usage,
        "text": suggestion.text or None,
        "error": suggestion.error or None,
        "taken_by": suggestion.taken_by or None,
        "answered": suggestion.answered_at is not None,
    }


def disagreement_json(override: Override) -> keys.DisagreementOut:
    return {
        "pipeline": override.page.pipeline.name,
        "key": override.page.key,
        "field": override.field,
        "ours": override.value,
        "source": override.theirs,
        "author": override.author,
        "stamp": stamp_of(override),
    }


def event_json(event: Event) -> keys.EventOut:
    return {
        "id": event.pk,
        "job": event.job_id,
        "batch": event.batch_id,
        "subject": event.subject or None,
        "action": event.action,
        "actor": event.actor,
        "at": event.at.isoformat(),
        "reason": event.reason,
        "changes": event.changes,
        "from_state": event.from_state or None,
        "to_state": event.to_state or None,
    }


def cause_json(cause: Cause) -> keys.CauseOut:
    field, place = field_and_place(cause.field)
    return {
        "pipeline": cause.pipeline.name,
        "cause": cause.key,
        "step": cause.step,
        "code": cause.code,
        "field": field or None,
        "place": place or None,
        "count": cause.count,
        "sentence": cause.sentence,
        "first_at": cause.first_at.isoformat(),
        "last_at": cause.last_at.isoformat(),
        "trend": cause.trend,
    }


def batch_json(batch: Batch) -> keys.BatchOut:
    return {
        "id": batch.pk,
        "action": batch.action,
        "arguments": batch.arguments,
        "author": batch.author.username,
        "reason": batch.reason,
        "state": batch.state,
        "halted_because": batch.halted_because or None,
        "per_day": batch.per_day,
        "total": batch.total,
        "counts": Tally.of(batch).counts,
        "created_at": batch.created_at.isoformat(),
        "started_at": _time(batch.started_at),
        "ended_at": _time(batch.ended_at),
    }


def item_json(item: BatchItem) -> keys.ItemOut:
    return {
        "job": item.job_id,
        "key": item.job.page.key,
        "title": item.name,
        "status": heading_of(item.result, item.forecast),
        "why": item.why or None,
        "note": item.note or None,
        "path": item.path or None,
        "changes": item.changes or [],
    }


def sampled_json(item: BatchItem) -> keys.SampledOut:
    return {
        "job": item.job_id,
        "title": item.name,
        "why": item.sampled_as,
        "required": item.sampled_as != BY_HAND,
        "content_stamp": item.stamp,
        "read": item.read_at is not None,
    }


def notification_json(notification: Notification) -> keys.NotificationOut:
    """Describe a row of `notifications_of`."""
    return {
        "id": notification.pk,
        "kind": notification.kind,
        "job": notification.job_id,
        "count": notification.count,
        "text": notification.text,
        "url": whole_url(notification.link),
        "at": notification.at.isoformat(),
        "read": not vars(notification)["unread"],
    }


def _name(named: Model | None) -> str | None:
    return str(named) if named else None


def _time(moment: date | None) -> str | None:
    return moment.isoformat() if moment else None
