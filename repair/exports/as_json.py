"""Jobs and batches as scripts see them. The keys are part of the public interface."""

from collections.abc import Iterator

from django.db.models import QuerySet

from jobs.content.fields import is_internal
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
    Priority,
    Review,
)
from jobs.models.blob import unpack
from jobs.planning.plan import Plan
from jobs.values import Fields
from repair.batches.report import Tally, heading_of
from repair.queries.causes import Cause


def listed(jobs: QuerySet[Job]) -> QuerySet[Job]:
    """With all that a list shows of a job, and none of the large values."""
    related = jobs.select_related(
        "page", "pipeline", "task", "failure", "owner", "team", "claimed_by"
    )
    return related.defer("page__source", "pipeline__definition", "task__definition")


def job_summary(job: Job) -> Fields:
    page = job.page
    return {
        "id": job.pk,
        "pipeline": job.pipeline.name,
        "task": job.task and job.task.name,
        "key": page.key,
        "title": page.title,
        "state": job.state,
        "stage": job.stage,
        "step": job.step or None,
        "priority": Priority(job.priority).name.lower(),
        "owner": job.owner and job.owner.username,
        "claimed_by": job.claimed_by and job.claimed_by.username,
        "version": job.version,
        "page": {"path": page.path or None, "url": page.url or None, "visibility": page.visibility},
        "failure": job.failure and _failure(job.failure, job),
    }


def job_detail(job: Job) -> Fields:
    plan = Plan.load(job)
    return {
        **job_summary(job),
        "fields": {name: value for name, value in plan.fields().items() if not is_internal(name)},
        "overrides": {name: override.value for name, override in plan.overrides.items()},
        "team": job.team and job.team.name,
        "contract": plan.contract.model_dump(),
        "priority_reason": job.priority_reason,
        "content_stamp": plan.content_stamp(),
        "reviews": [
            _review(each) for each in job.reviews.select_related("reviewer").order_by("id")
        ],
        "findings": [_finding(each) for each in job.page.findings.order_by("id")],
        "measurements": list(map(_measurement, job.page.measurements.order_by("until", "id"))),
        "suggestions": [_suggestion(each) for each in job.suggestions.order_by("id")],
        "attempts": list(_attempts(job)),
        "events": [event_json(event) for event in job.events.order_by("id")],
    }


def _failure(failure: Failure, job: Job) -> Fields:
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


def _attempts(job: Job) -> Iterator[Fields]:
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
            "finished_at": attempt.finished_at and attempt.finished_at.isoformat(),
        }


def _review(review: Review) -> Fields:
    return {
        "gate": review.gate,
        "decision": review.decision,
        "reviewer": review.reviewer.username,
        "at": review.at.isoformat(),
        "note": review.note,
        "own_work": review.own_work,
    }


def _finding(finding: Finding) -> Fields:
    return {
        "code": finding.code,
        "messages": [each["message"] for each in finding.problems],
        "dismissed": not finding.live_problems,
        "first_at": finding.first_at.isoformat(),
    }


def _measurement(measured: Measurement) -> Fields:
    return {
        "since": measured.since and measured.since.isoformat(),
        "until": measured.until.isoformat(),
        **{name: getattr(measured, name) for name in ("url", "clicks", "impressions", "position")},
    }


def _suggestion(suggestion: ModelSuggestion) -> Fields:
    return {
        **{name: getattr(suggestion, name) for name in ("id", "ask", "values", "terms", "usage")},
        **{name: getattr(suggestion, name) or None for name in ("text", "error", "taken_by")},
        "answered": suggestion.answered_at is not None,
    }


def event_json(event: Event) -> Fields:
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


def cause_json(cause: Cause) -> Fields:
    return {
        "pipeline": cause.pipeline.name,
        "cause": cause.key,
        "step": cause.step,
        "code": cause.code,
        "field": cause.field or None,
        "count": cause.count,
        "sentence": cause.sentence,
        "first_at": cause.first_at.isoformat(),
        "last_at": cause.last_at.isoformat(),
        "trend": cause.trend,
    }


def batch_json(batch: Batch) -> Fields:
    times = {name: getattr(batch, name) for name in ("created_at", "started_at", "ended_at")}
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
        **{name: moment and moment.isoformat() for name, moment in times.items()},
    }


def item_json(item: BatchItem) -> Fields:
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
