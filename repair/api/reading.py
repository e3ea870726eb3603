"""Routes that change nothing."""

from dataclasses import asdict
from typing import Annotated, Any

from django.http import HttpRequest, JsonResponse
from ninja import Query, Schema
from pydantic import Field

from jobs.accounts.roles import Ability
from jobs.engine.plan import Plan
from jobs.engine.preview import preview
from jobs.errors import Refusal
from jobs.models import Event, Job, Scope, State
from repair import as_json
from repair.actions.overrides import with_edits
from repair.api.base import Body, actor_of, api, replies
from repair.api.schemas import CheckOut, EventList, JobList, JobOut
from repair.forms.filters import EventFilter, Filter, JobFilter
from repair.lookups import job_numbered
from repair.paging import PAGE_SIZE, is_cursor, slice_of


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
    q: str = ""


class EventQuery(Paging):
    actor: str = ""
    action: str = ""
    job: int | None = None
    since: str = ""
    until: str = ""
    q: str = ""


class Proposed(Body):
    set: dict[str, Any] = {}
    reset: list[str] = []


@api.get("jobs", response=replies(JobList), tags=["jobs"])
def list_jobs(request: HttpRequest, query: Query[JobQuery]) -> JsonResponse:
    """Oldest first. Pass `next` as `after` until it is null."""
    jobs = _checked(JobFilter(query.model_dump(mode="json")), query).narrow(Job.objects.all())
    found = slice_of(as_json.listed(jobs), ["id"], query.after, query.limit)
    return JsonResponse(
        {"items": list(map(as_json.job_summary, found.rows)), "next": found.next or None}
    )


@api.get("jobs/{int:job_id}", response=replies(JobOut), tags=["jobs"])
def get_job(request: HttpRequest, job_id: int) -> JsonResponse:
    return JsonResponse(as_json.job_detail(job_numbered(job_id)))


@api.post("jobs/{int:job_id}/check", response=replies(CheckOut), tags=["jobs"])
def check(request: HttpRequest, job_id: int, body: Proposed) -> JsonResponse:
    """What a repair with these values would run into. Nothing is stored."""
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
    """The whole audit log, oldest first."""
    events = _checked(EventFilter(query.model_dump()), query).narrow(Event.objects.all())
    found = slice_of(events, ["id"], query.after, query.limit)
    return JsonResponse(
        {"items": list(map(as_json.event_json, found.rows)), "next": found.next or None}
    )


def _checked(given: Filter[Any], paging: Paging) -> Filter[Any]:
    """The console ignores what it cannot read. A script must be told."""
    for name, errors in given.errors.items():
        raise Refusal(f"{name}: {errors[0]}", field=name)
    if paging.after and not is_cursor(paging.after, ["id"]):
        raise Refusal("after: This is not a cursor that a list gave.", field="after")
    return given
