"""A route for each action on a job. Each answers with the job as it then stands."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, JsonResponse
from pydantic import Base64Bytes

from jobs.errors import NotFound
from jobs.models import Decision, Job, Scope
from repair.actions.attach import attach
from repair.actions.claim_next import claim_next
from repair.actions.declaration import JobAction, job_actions
from repair.actions.propose import propose
from repair.actions.repair import repair
from repair.actions.review import Comment, Suggestion, review
from repair.actions.submit import submit
from repair.api.base import Body, actor_of, api, replies
from repair.api.reading import Proposed
from repair.exports.as_json import job_detail
from repair.exports.json_keys import JobOut
from repair.queries.lookups import job_numbered, pipeline_named


class Reasoned(Body):
    reason: str


class Versioned(Reasoned):
    version: int | None = None


class Submission(Body):
    pipeline: str
    key: str | int
    fields: dict[str, Any]


class Proposal(Body):
    pipeline: str
    title: str
    terms: dict[str, Any] = {}


class Repair(Versioned, Proposed):
    rerun: Scope | None = Scope.ONWARD


class Wording(Body):
    field: str
    wording: str
    passage: str = ""


class PassageComment(Body):
    quote: str = ""
    text: str = ""
    replacement: str | None = None
    field: str = ""
    occurrence: int | None = None


class Review(Body):
    decision: Decision
    note: str = ""
    gates: list[str] | None = None
    content_stamp: str
    comments: list[PassageComment] = []
    suggestion: Wording | None = None


class Evidence(Body):
    title: str = ""
    url: str = ""
    file_name: str = ""
    file: Base64Bytes | None = None


def _reply(job: Job, status: int = 200) -> JsonResponse:
    return JsonResponse(job_detail(job_numbered(job.pk)), status=status)


def _post(name: str, *statuses: int, **options: Any) -> Callable[[Any], Any]:
    return api.post(name, response=replies(JobOut, *statuses), tags=["jobs"], **options)


@_post("jobs", 200, 201)
def submit_job(request: HttpRequest, body: Submission) -> JsonResponse:
    """Import one page: 201 if that opened a job. Repeating the request changes nothing."""
    pipeline = pipeline_named(body.pipeline)
    job, opened = submit(actor_of(request), pipeline, key=str(body.key), fields=body.fields)
    return _reply(job, 201 if opened else 200)


@_post("proposals", 201)
def propose_job(request: HttpRequest, body: Proposal) -> JsonResponse:
    pipeline = pipeline_named(body.pipeline)
    return _reply(propose(actor_of(request), pipeline, title=body.title, terms=body.terms), 201)


@_post("jobs/next")
def claim_next_job(request: HttpRequest) -> JsonResponse:
    if job := claim_next(actor_of(request)):
        return _reply(job)
    raise NotFound("There is no job left for you to take.")


@_post("jobs/{int:job_id}/repair")
def repair_job(request: HttpRequest, job_id: int, body: Repair) -> JsonResponse:
    """Edit a job's fields and re-run it. With `rerun` null, it only saves."""
    job = repair(
        actor_of(request),
        job_numbered(job_id),
        values=body.set,
        resets=body.reset,
        rerun=body.rerun,
        reason=body.reason,
        version=body.version,
    )
    return _reply(job)


@_post("jobs/{int:job_id}/review")
def review_job(request: HttpRequest, job_id: int, body: Review) -> JsonResponse:
    job = review(
        actor_of(request),
        job_numbered(job_id),
        body.decision,
        note=body.note,
        gates=body.gates,
        seen=body.content_stamp,
        comments=[Comment(**dict(each)) for each in body.comments],
        suggestion=Suggestion(**body.suggestion.model_dump()) if body.suggestion else None,
    )
    return _reply(job)


@_post("jobs/{int:job_id}/evidence")
def attach_evidence(request: HttpRequest, job_id: int, body: Evidence) -> JsonResponse:
    """Add evidence to the job's page: a link, or a file in base64."""
    job = job_numbered(job_id)
    attach(actor_of(request), job, **dict(body))
    return _reply(job)


def _add_route(action: JobAction[...]) -> None:
    """Offer an action at its route, with its arguments as the keys of the body."""
    called = action.function.__name__
    schema: Any = type(called.title().replace("_", ""), (action.arguments, Body), {})

    def with_body(request: HttpRequest, job_id: int, body: schema) -> JsonResponse:
        return _reply(action(actor_of(request), job_numbered(job_id), **dict(body)))

    def without(request: HttpRequest, job_id: int) -> JsonResponse:
        return _reply(action(actor_of(request), job_numbered(job_id)))

    _post(
        f"jobs/{{int:job_id}}/{action.route}",
        operation_id=called,
        url_name=called,
        summary=action.route.replace("-", " ").capitalize(),
        description=action.description,
    )(with_body if schema.model_fields else without)


for _action in job_actions().values():
    if _action.route:
        _add_route(_action)
