"""Routes for importing a file, and a first pipeline for it."""

from dataclasses import asdict
from io import BytesIO
from typing import Any

from django.http import HttpRequest, JsonResponse
from ninja import Query
from pydantic import Base64Bytes

from jobs.accounts.roles import Ability
from jobs.errors import NotFound
from jobs.intake.forecast import Forecast
from jobs.models import Override, Upload
from jobs.values import clean_text
from repair.actions.start_pipeline import Draft, start_pipeline
from repair.api.base import Body, actor_of, api, replies
from repair.api.reading import Paging, paged
from repair.api.schemas import DisagreementList, Done, ImportOut
from repair.exports.as_json import disagreement_json
from repair.imports.actions import (
    check_may_see,
    drop_upload,
    preview_again,
    start_import,
    upload_file,
)
from repair.imports.pulls import pull
from repair.queries import source_changes
from repair.queries.lookups import pipeline_named


class File(Body):
    pipeline: str
    file_name: str
    file: Base64Bytes


class Reading(Body):
    reading: dict[str, Any]


class OfPipeline(Paging):
    pipeline: str = ""


class Go(Body):
    hold: bool = False
    partial: bool = False


class FirstPipeline(Body):
    label: str
    site: str = ""
    base_url: str = ""
    key: str = ""
    required: list[str] = []
    templates: dict[str, str] = {}
    approval: bool = False


@api.post("imports", response=replies(ImportOut, 201), tags=["imports"])
def create_import(request: HttpRequest, body: File) -> JsonResponse:
    """Upload a file to import. Its preview has ended when `state` is `ready` or `refused`."""
    pipeline, file = pipeline_named(body.pipeline), BytesIO(body.file)
    upload = upload_file(
        actor_of(request), pipeline, name=body.file_name, size=len(body.file), file=file
    )
    return _reply(upload, 201)


@api.get("imports/{int:upload_id}", response=replies(ImportOut), tags=["imports"])
def get_import(request: HttpRequest, upload_id: int) -> JsonResponse:
    actor_of(request).require(Ability.REPAIR)
    check_may_see(actor_of(request), upload := _numbered(upload_id))
    return _reply(upload)


@api.post("imports/{int:upload_id}/preview", response=replies(ImportOut), tags=["imports"])
def preview_import(request: HttpRequest, upload_id: int, body: Reading) -> JsonResponse:
    return _reply(preview_again(actor_of(request), _numbered(upload_id), body.reading))


@api.post("imports/{int:upload_id}/start", response=replies(ImportOut), tags=["imports"])
def begin_import(request: HttpRequest, upload_id: int, body: Go) -> JsonResponse:
    return _reply(start_import(actor_of(request), _numbered(upload_id), **body.model_dump()))


@api.post("imports/{int:upload_id}/drop", response=replies(Done), tags=["imports"])
def drop_import(request: HttpRequest, upload_id: int) -> dict[str, Any]:
    actor_of(request).require(Ability.REPAIR)
    drop_upload(actor_of(request), _numbered(upload_id))
    return {"message": "The file is dropped."}


@api.post("pipelines/{name}/pull", response=replies(ImportOut, 201), tags=["imports"])
def pull_source(request: HttpRequest, name: str) -> JsonResponse:
    """Begin a pull. At `ready` it waits for a lead, and its `brake` says why."""
    actor_of(request).require(Ability.MANAGE)
    return _reply(pull(actor_of(request), pipeline_named(name)), 201)


@api.get("disagreements", response=replies(DisagreementList), tags=["imports"])
def list_disagreements(request: HttpRequest, query: Query[OfPipeline]) -> JsonResponse:
    def as_item(each: Override) -> dict[str, Any]:
        return {**disagreement_json(each), "job": each.page.jobs.newest().pk}

    found = source_changes.disagreements(clean_text(query.pipeline))
    return paged(found.select_related("page__pipeline"), query, as_item)


@api.post("pipelines", response=replies(Done), tags=["imports"])
def create_pipeline(request: HttpRequest, body: FirstPipeline) -> dict[str, Any]:
    return {
        "message": f"Saved the pipeline {start_pipeline(actor_of(request), Draft(**dict(body)))}."
    }


def _numbered(number: int) -> Upload:
    if upload := Upload.objects.filter(pk=number).first():
        return upload
    raise NotFound(f"There is no import {number}.")


def _reply(upload: Upload, status: int = 200) -> JsonResponse:
    shown = {
        name: getattr(upload, name)
        for name in ("id", "name", "state", "total", "columns", "report", "brake")
    }
    later = {"refusal": upload.refusal or None, "forecast": upload.forecast or None}
    if upload.state == Upload.State.CHECKING:
        later["forecast"] = asdict(Forecast())
    return JsonResponse(shown | later, status=status)
