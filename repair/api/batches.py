"""Causes and batches. docs/batches.md gives each action's arguments."""

from collections.abc import Callable
from typing import Any, Self

from django.http import HttpRequest, JsonResponse
from ninja import Query, Schema
from pydantic import Field, model_validator

from jobs.errors import Refusal, did_you_mean
from jobs.models import Batch
from repair.api.acting import Reasoned
from repair.api.base import Body, actor_of, api, replies
from repair.api.reading import Paging, checked, paged
from repair.api.schemas import BatchList, CauseList, ItemList, SampleList
from repair.batches import sampling
from repair.batches.operations import EditEach
from repair.batches.preview import preview_batch, preview_undo
from repair.batches.report import HEADINGS, items_under
from repair.batches.steer import (
    cancel_batch,
    mark_read,
    pause_batch,
    prefer,
    refresh_sample,
    resume_batch,
    start_batch,
)
from repair.exports import as_json
from repair.exports.json_keys import BatchOut
from repair.queries.causes import causes_of
from repair.queries.counting import JobSet
from repair.queries.filters import JobFilter
from repair.queries.lookups import batch_numbered


class CauseQuery(Schema):
    pipeline: str = ""
    site: str = ""


class ItemQuery(Paging):
    status: str = ""


class NewBatch(Reasoned):
    action: str
    arguments: dict[str, Any] = {}
    selection: dict[str, Any] = {}

    @model_validator(mode="after")
    def _names_its_jobs(self) -> Self:
        if "selection" not in self.model_fields_set and self.action != EditEach.name:
            raise ValueError("give a selection, which only edit_each can do without")
        return self


class Start(Body):
    per_day: int | None = None
    leave_failing: bool = False
    ticked: dict[str, list[str]] | None = None


class Reading(Body):
    job: int = Field(ge=1, le=2**62)
    content_stamp: str


class Preference(Body):
    field: str
    highest: bool = True


class Undoing(Reasoned):
    take_back: bool = False


class Cancellation(Body):
    reason: str = ""


@api.get("causes", response=replies(CauseList), tags=["batches"])
def list_causes(request: HttpRequest, query: Query[CauseQuery]) -> JsonResponse:
    causes = causes_of(checked(JobFilter, query).narrow_set(JobSet.in_repair()))
    return JsonResponse({"items": list(map(as_json.cause_json, causes))})


@api.get("batches", response=replies(BatchList), tags=["batches"])
def list_batches(request: HttpRequest, query: Query[Paging]) -> JsonResponse:
    return paged(Batch.objects.select_related("author"), query, as_json.batch_json)


@api.post("batches", response=replies(BatchOut, 201), tags=["batches"])
def create_batch(request: HttpRequest, body: NewBatch) -> JsonResponse:
    """Freeze the selection and begin its preview, which is done when `counts.unchecked` is 0."""
    batch = preview_batch(actor_of(request), **dict(body))
    return JsonResponse(as_json.batch_json(batch), status=201)


@api.get("batches/{int:batch_id}", response=replies(BatchOut), tags=["batches"])
def get_batch(request: HttpRequest, batch_id: int) -> JsonResponse:
    return JsonResponse(as_json.batch_json(batch_numbered(batch_id)))


@api.get("batches/{int:batch_id}/items", response=replies(ItemList), tags=["batches"])
def list_items(request: HttpRequest, batch_id: int, query: Query[ItemQuery]) -> JsonResponse:
    batch = batch_numbered(batch_id)
    if query.status not in ("", *HEADINGS):
        nearest = did_you_mean(query.status, HEADINGS, cutoff=0)
        raise Refusal(f"status: There is no such status.{nearest}", field="status")
    items = items_under(batch, query.status) if query.status else batch.items.all()
    return paged(items.select_related("job__page"), query, as_json.item_json)


@api.get("batches/{int:batch_id}/sample", response=replies(SampleList), tags=["batches"])
def list_sample(request: HttpRequest, batch_id: int) -> JsonResponse:
    """List the pages to read in a review by sample, once `counts.unchecked` is 0."""
    refresh_sample(actor_of(request), batch := batch_numbered(batch_id))
    items = sampling.sample_of(batch).select_related("job__page")
    return JsonResponse({"items": list(map(as_json.sampled_json, items))})


def _route(name: str, action: Callable[..., Batch], schema: Any) -> None:
    def view(request: HttpRequest, batch_id: int, body: schema) -> JsonResponse:
        batch = action(actor_of(request), batch_numbered(batch_id), **dict(body))
        return JsonResponse(as_json.batch_json(batch))

    api.post(
        f"batches/{{int:batch_id}}/{name}",
        response=replies(BatchOut),
        tags=["batches"],
        summary=name.capitalize(),
        description=action.__doc__,
        operation_id=action.__name__,
        url_name=action.__name__,
    )(view)


_route("start", start_batch, Start)
_route("read", mark_read, Reading)
_route("prefer", prefer, Preference)
_route("pause", pause_batch, Reasoned)
_route("resume", resume_batch, Reasoned)
_route("cancel", cancel_batch, Cancellation)
_route("undo", preview_undo, Undoing)
