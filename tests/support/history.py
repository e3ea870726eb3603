"""Attempts written straight into the record, for tests of rates that need a great many."""

from django.utils import timezone

from jobs.models import Attempt, Failure, Job
from jobs.sdk.codes import look_up


def attempts(job, step, count, code="", field="", *, at=None, **columns):
    """`count` of them, each passing or failing with `code`."""
    at, entry = at or timezone.now(), look_up(code)
    common = {"job": job, "step": step, "run": 1}
    version = Job.objects.values_list("pipeline__current", flat=True).get(pk=job.pk)
    ended = {"started_at": at, "finished_at": at, "outcome": "failed" if code else "succeeded"}
    made = Attempt.objects.bulk_create(
        Attempt(pipeline_version_id=version, **common, **ended, **columns) for _ in range(count)
    )
    Failure.objects.bulk_create(
        Failure(
            attempt=attempt,
            **common,
            **{"code": code, "field": field, "problems": [], "attempts": 1, "type": entry.type},
            **{"failure_class": entry.failure_class, "retryable": entry.retryable},
            **{"uncertain": False, "spent_retry": True, "first_at": at, "last_at": at},
            dependency=attempt.dependency,
        )
        for attempt in made
        if code
    )


def at_rate(job, step, tried, failed, code, field="", **options):
    attempts(job, step, tried - failed, **options)
    attempts(job, step, failed, code, field, **options)
