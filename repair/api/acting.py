"""A route for each action on a job. Each answers with the job as it then stands."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, JsonResponse
from pydantic import Base64Bytes

from jobs.errors import NotFound
from jobs.models import Ask, Decision, Job, Scope
from repair.actions.abandon import abandon
from repair.actions.accept import accept
from repair.actions.ask_model import ask_model
from repair.actions.attach import attach
from repair.actions.block import block
from repair.actions.claim import claim
from repair.actions.claim_next import claim_next
from repair.actions.comment import comment
from repair.actions.dismiss import dismiss
from repair.actions.hand_over import hand_over
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.make_canonical import make_canonical
from repair.actions.pause import pause
from repair.actions.propose import propose
from repair.actions.recheck import recheck_page
from repair.actions.release import release
from repair.actions.repair import repair
from repair.actions.resolve_conflict import Choice, resolve_conflict
from repair.actions.resume import resume
from repair.actions.review import Suggestion, review
from repair.actions.revise import revise
from repair.actions.roll_back import roll_back
from repair.actions.set_contract import set_contract
from repair.actions.submit import submit
from repair.actions.take_over import take_over
from repair.actions.take_suggestion import take_suggestion
from repair.actions.take_url import take_url
from repair.actions.unblock import unblock
from repair.actions.undo import undo
from repair.actions.waive import waive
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


class Terms(Versioned):
    terms: dict[str, Any]


class Waiver(Versioned):
    code: str
    field: str


class Undo(Versioned):
    event: int


class Resolution(Versioned):
    choice: Choice


class RollBack(Reasoned):
    revision: int | None = None


class Revision(Reasoned):
    task: str = ""


class Dismissal(Versioned):
    code: str


class Asking(Body):
    ask: Ask


class Taking(Versioned):
    suggestion: int


class HandOver(Reasoned):
    to: str


class Comment(Body):
    text: str


class Wording(Body):
    field: str
    wording: str
    passage: str = ""


class Review(Body):
    decision: Decision
    note: str = ""
    gates: list[str] | None = None
    content_stamp: str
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
    """With `rerun` null, it only saves."""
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
        suggestion=Suggestion(**body.suggestion.model_dump()) if body.suggestion else None,
    )
    return _reply(job)


@_post("jobs/{int:job_id}/evidence")
def attach_evidence(request: HttpRequest, job_id: int, body: Evidence) -> JsonResponse:
    """A link, or a file in base64."""
    job = job_numbered(job_id)
    attach(actor_of(request), job, **dict(body))
    return _reply(job)


def _route(name: str, action: Callable[..., Job], schema: Any) -> None:
    """For an action whose keyword arguments are the keys of its body."""

    def with_body(request: HttpRequest, job_id: int, body: schema) -> JsonResponse:
        return _reply(action(actor_of(request), job_numbered(job_id), **dict(body)))

    def without(request: HttpRequest, job_id: int) -> JsonResponse:
        return _reply(action(actor_of(request), job_numbered(job_id)))

    names = {"operation_id": action.__name__, "url_name": action.__name__}
    told = {"summary": name.replace("-", " ").capitalize(), "description": action.__doc__}
    _post(f"jobs/{{int:job_id}}/{name}", **names, **told)(with_body if schema else without)


ROUTES: list[tuple[str, Callable[..., Job], type[Body] | None]] = [
    ("claim", claim, None),
    ("release", release, None),
    ("hand-over", hand_over, HandOver),
    ("take-over", take_over, Reasoned),
    ("comments", comment, Comment),
    ("revise", revise, Revision),
    ("dismiss", dismiss, Dismissal),
    ("recheck", recheck_page, None),
    ("suggestions", ask_model, Asking),
    ("take-suggestion", take_suggestion, Taking),
    ("pause", pause, Versioned),
    ("resume", resume, Versioned),
    ("abandon", abandon, Versioned),
    ("accept", accept, Versioned),
    ("block", block, Versioned),
    ("unblock", unblock, Versioned),
    ("take-url", take_url, Versioned),
    ("contract", set_contract, Terms),
    ("waive", waive, Waiver),
    ("undo", undo, Undo),
    ("make-canonical", make_canonical, Versioned),
    ("resolve-conflict", resolve_conflict, Resolution),
    ("unlist", unlist, Reasoned),
    ("withdraw", withdraw, Reasoned),
    ("restore", restore, Reasoned),
    ("roll-back", roll_back, RollBack),
]
for route in ROUTES:
    _route(*route)
