"""Routes that change nothing."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest, JsonResponse
from ninja import Query, Schema
from pydantic import Field

from jobs.accounts.roles import Ability
from jobs.engine.preview import preview
from jobs.errors import Refusal
from jobs.models import Event, Job, Scope, State
from jobs.planning.plan import Plan
from jobs.values import Fields
from repair.actions.overrides import with_edits
from repair.api.base import Body, actor_of, api, replies
from repair.api.schemas import CheckOut, EventList, JobList
from repair.exports import as_json
from repair.exports.json_keys import JobOut
from repair.queries.filters import EventFilter, Filter, JobFilter
from repair.queries.lookups import job_numbered
from repair.queries.paging import PAGE_SIZE, Row, is_cursor, slice_of
from repair.queries.queue import listed

AnyFilter = TypeVar("AnyFilter", bound=Filter[Any])


class Paging(Schema):
    after: str = ""
    limit: Annotated[int, Field(ge=1, le=500)] = PAGE_SIZE


class JobQuery(Paging):
    state: State | None = None
    code: str = ""
    pipeline: str = ""
    site: str = ""
    stage: str = ""
    step: str = ""
    cause: str = ""
    held: bool = False
    q: str = ""


class EventQuery(Paging):
    actor: str = ""
    action: str = ""
    job: int | None = None
    batch: int | None = None
    since: str = ""
    until: str = ""
    q: str = ""


class Proposed(Body):
    set: dict[str, Any] = {}
    reset: list[str] = []


@api.get("jobs", response=replies(JobList), tags=["jobs"])
def list_jobs(request: HttpRequest, query: Query[JobQuery]) -> JsonResponse:
    """List jobs, oldest first. Pass `next` as `after` until it is null."""
    jobs = checked(JobFilter, query).narrow(Job.objects.all())
    return paged(listed(jobs), query, as_json.job_summary)


@api.get("jobs/{int:job_id}", response=replies(JobOut), tags=["jobs"])
def get_job(request: HttpRequest, job_id: int) -> JsonResponse:
    return JsonResponse(as_json.job_detail(job_numbered(job_id)))


@api.post("jobs/{int:job_id}/check", response=replies(CheckOut), tags=["jobs"])
def check(request: HttpRequest, job_id: int, body: Proposed) -> JsonResponse:
    """Say what a repair with these values would run into. Nothing is stored."""
    actor_of(request).require(Ability.REPAIR)
    plan = with_edits(Plan.load(job_numbered(job_id)), body.set, body.reset)
    result = preview(plan)
    return JsonResponse(
        {
            "passes": result.passes,
            "problems": list(map(asdict, result.problems)),
            "warnings": result.warnings,
            "unchecked": [step.name for step in result.unchecked],
            "steps": [step.name for step in plan.rerun(Scope.ONWARD)],
            "url": result.content.url if result.content.path else None,
        }
    )


@api.get("events", response=replies(EventList), tags=["audit"])
def list_events(request: HttpRequest, query: Query[EventQuery]) -> JsonResponse:
    """List the whole audit log, oldest first."""
    return paged(checked(EventFilter, query).narrow(Event.objects.all()), query, as_json.event_json)


def checked(kind: type[AnyFilter], query: Schema) -> AnyFilter:
    given = kind(query.model_dump(mode="json"))
    given.check()
    return given


def paged(rows: QuerySet[Row], paging: Paging, as_item: Callable[[Row], Fields]) -> JsonResponse:
    if paging.after and not is_cursor(paging.after, ["id"]):
        raise Refusal("after: This is not a cursor that a list gave.", field="after")
    found = slice_of(rows, ["id"], paging.after, paging.limit)
    return JsonResponse({"items": list(map(as_item, found.rows)), "next": found.next or None})
