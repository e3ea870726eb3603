"""The routes for a pipeline that runs elsewhere. docs/exchange.md gives the whole exchange."""

from typing import Annotated, Any, Self

from django.http import HttpRequest, JsonResponse
from pydantic import Field, model_validator

from jobs.content.reported import Chain, TaskName
from repair.actions.reporting import failures, progress, reruns, standing
from repair.actions.reporting.successes import count_successes
from repair.api.base import Body, ReporterAuth, actor_of, api, replies
from repair.api.schemas import Done, Open
from repair.exports.as_json import job_summary
from repair.exports.json_keys import JobSummary
from repair.queries.lookups import pipeline_named

Number = Annotated[int, Field(ge=0, le=10**9)]
ROUTE: dict[str, Any] = {"tags": ["elsewhere"], "auth": ReporterAuth()}


class Call(Body):
    task: TaskName
    fields: dict[str, Any]
    chain: Chain | None = None
    resume: str = ""


class Failed(Call):
    message: Annotated[str, Field(min_length=1)]
    code: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,59}$")] = "task_failed"
    at_fault: list[str] = []
    messages: dict[str, str] = {}
    traceback: str = ""
    place: Annotated[str, Field(max_length=70)] = ""
    retry_after: float | None = None
    refused: bool = False


class Passed(Body):
    task: TaskName
    position: Number
    part: Number = 0
    parts: Number = 1
    last: bool = False


class Report(Body):
    key: str | int
    failure: Failed | None
    passed: Passed | None = None
    stopped_before: Call | None = None
    ticket: str = ""
    id: str = ""

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if [self.failure, self.passed, self.stopped_before].count(None) < 2:
            raise ValueError("give at most one of failure, passed and stopped_before")
        return self


class Collecting(Body):
    most: Annotated[int, Field(ge=1, le=100)] = 20


class Collected(Open):
    items: list[dict[str, Any]]


class Starting(Body):
    ticket: str
    by: Annotated[str, Field(min_length=1, max_length=200)]


class Successes(Body):
    counts: Annotated[dict[TaskName, Annotated[int, Field(ge=1, le=10**9)]], Field(max_length=2000)]


@api.post("pipelines/{name}/reports", response=replies(JobSummary), **ROUTE)
def report_outcome(request: HttpRequest, name: str, body: Report) -> JsonResponse:
    """Report how a task ended. With no failure and no progress, the job has succeeded."""
    actor, pipeline, ticket = actor_of(request), pipeline_named(name), body.ticket
    whole = {"key": str(body.key), "ticket": ticket, "report_id": body.id}
    if body.failure:
        fault = failures.Fault(**dict(body.failure))
        job = failures.report_failure(actor, pipeline, fault=fault, **whole)
    elif body.passed:
        passed = progress.Passed(**dict(body.passed))
        job = progress.report_passed(actor, pipeline, ticket=ticket, passed=passed)
    elif body.stopped_before:
        before = standing.Call(**dict(body.stopped_before))
        job = progress.report_stop(actor, pipeline, ticket=ticket, before=before)
    else:
        job = progress.report_success(actor, pipeline, **whole)
    return JsonResponse(job_summary(job))


@api.post("pipelines/{name}/reruns/collect", response=replies(Collected), **ROUTE)
def collect_reruns(request: HttpRequest, name: str, body: Collecting) -> JsonResponse:
    """Take the re-runs that are due. No other caller gets them while their leases last."""
    items = reruns.collect(actor_of(request), pipeline_named(name), most=body.most)
    return JsonResponse({"items": items})


@api.post("pipelines/{name}/reruns/start", response=replies(Done), **ROUTE)
def start_rerun(request: HttpRequest, name: str, body: Starting) -> JsonResponse:
    """Ask before running a re-run. Only one caller is told yes, and the others get 409."""
    reruns.start(actor_of(request), pipeline_named(name), ticket=body.ticket, by=body.by)
    return JsonResponse({"message": "Run it."})


@api.post("pipelines/{name}/successes", response=replies(Done), **ROUTE)
def report_successes(request: HttpRequest, name: str, body: Successes) -> JsonResponse:
    """Count tasks that passed outside any re-run, by name."""
    count_successes(actor_of(request), pipeline_named(name), body.counts)
    return JsonResponse({"message": "Counted."})
