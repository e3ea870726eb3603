"""What views share."""

from collections.abc import Iterable
from http import HTTPStatus

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404

from jobs.errors import Refusal
from jobs.models import Job
from jobs.planning.plan import Plan


def plan_of(job_id: int) -> Plan:
    jobs = Job.objects.select_related("page__site", "pipeline", "task", "failure", "claimed_by")
    return Plan.load(get_object_or_404(jobs, pk=job_id))


def status_after(refusal: Refusal | None) -> HTTPStatus:
    return refusal.status if refusal else HTTPStatus.OK


def csv_download(lines: Iterable[str], name: str) -> StreamingHttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingHttpResponse(lines, "text/csv; charset=utf-8", headers=headers)
