"""The route for a pipeline that runs elsewhere. docs/elsewhere.md gives the whole exchange."""

from typing import Annotated, Any

from django.http import HttpRequest, JsonResponse
from pydantic import Field

from repair.actions.report import Fault, report
from repair.api.base import Body, actor_of, api, replies
from repair.exports.as_json import job_summary
from repair.exports.json_keys import JobSummary
from repair.queries.lookups import pipeline_named


class Failed(Body):
    task: Annotated[str, Field(min_length=1, max_length=300)]
    message: Annotated[str, Field(min_length=1)]
    fields: dict[str, Any]
    code: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,59}$")] = "task_failed"
    at_fault: list[str] = []
    traceback: str = ""


class Report(Body):
    key: str | int
    failure: Failed | None
    ticket: str = ""
    id: str = ""


@api.post("pipelines/{name}/reports", response=replies(JobSummary), tags=["elsewhere"])
def report_outcome(request: HttpRequest, name: str, body: Report) -> JsonResponse:
    """Report a task's outcome. With `failure` null, the task has succeeded."""
    job = report(
        actor_of(request),
        pipeline_named(name),
        key=str(body.key),
        fault=Fault(**dict(body.failure)) if body.failure else None,
        ticket=body.ticket,
        report_id=body.id,
    )
    return JsonResponse(job_summary(job))
