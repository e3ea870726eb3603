"""What the views of one job share."""

from http import HTTPStatus

from django.shortcuts import get_object_or_404

from jobs.engine.plan import Plan
from jobs.errors import Refusal
from jobs.models import Job
from repair.actions.base import Stale
from repair.actions.review import ContentChanged


def plan_of(job_id: int) -> Plan:
    jobs = Job.objects.select_related("page__site", "pipeline", "failure", "claimed_by")
    return Plan.load(get_object_or_404(jobs, pk=job_id))


def status_after(refusal: Refusal | None) -> HTTPStatus:
    if isinstance(refusal, Stale | ContentChanged):
        return HTTPStatus.CONFLICT
    return HTTPStatus.OK if refusal is None else HTTPStatus.UNPROCESSABLE_ENTITY
