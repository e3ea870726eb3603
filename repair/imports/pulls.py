"""Pulls a pipeline's source from its address. The file then goes the way of an upload."""

import hashlib
from datetime import datetime, timedelta
from tempfile import TemporaryFile
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from jobs.accounts.actors import PULL, Actor
from jobs.accounts.roles import Ability
from jobs.engine.periodic import for_each
from jobs.errors import Conflict, Refusal
from jobs.intake import fetching
from jobs.models import Action, Event, Pipeline, Site, Upload
from jobs.pipelines.bound import current
from jobs.values import clean_text
from repair.actions.import_pages import check_has_pages
from repair.imports import uploads
from repair.queries.pulls import UNDER_WAY, pulled_pipelines, pulls_of

AFTER_A_FAILURE = timedelta(hours=1)
State = Upload.State


def pull(actor: Actor, pipeline: Pipeline, *, here: bool = False) -> Upload:
    """Pull a source now: in this process, or else in the scheduler's next pass."""
    actor.require(Ability.MANAGE)
    check_has_pages(pipeline)
    if not current(pipeline).definition.source.url:
        raise Refusal(f"{pipeline.label} has no source at an address. Set its “source.url”.")
    upload = _begin(pipeline, timezone.now() + (uploads.SILENT_FOR if here else timedelta()))
    Event.log(Action.PULL_ASKED, actor, subject=f"pipeline {pipeline}")
    if here and _fetch(upload, hands_it_on=False):
        upload.refresh_from_db()
        if upload.state == State.CHECKING:
            uploads.preview_now(upload)
    return Upload.objects.get(pk=upload.pk)


def pull_sources() -> int:
    """Begin the pulls that are due, and fetch the files of those that have begun."""
    now = timezone.now()
    due = (each for each in pulled_pipelines() if (at := next_pull(each)) and at <= now)
    for_each(due, _begin_on_schedule)
    fetching_now = Upload.objects.filter(due_at__lte=timezone.now(), state=State.FETCHING)
    return for_each(list(fetching_now.order_by("id")[:1]), _fetch)


def next_pull(pipeline: Pipeline) -> datetime | None:
    rules = current(pipeline).definition.source
    if not (rules.url and rules.every_hours) or pipeline.is_task:
        return None
    if (last := pulls_of(pipeline).first()) is None:
        return pipeline.versions.latest("number").created_at
    gap = timedelta(hours=rules.every_hours)
    return last.created_at + (min(gap, AFTER_A_FAILURE) if last.state == State.REFUSED else gap)


@transaction.atomic
def _begin_on_schedule(pipeline: Pipeline) -> bool:
    Site.objects.select_for_update(no_key=True).get(pk=pipeline.site_id)
    at, is_busy = next_pull(pipeline), pulls_of(pipeline).filter(state__in=UNDER_WAY).exists()
    return bool(at and at <= timezone.now() and not is_busy and _begin(pipeline, timezone.now()))


@transaction.atomic
def _begin(pipeline: Pipeline, due_at: datetime) -> Upload:
    Site.objects.select_for_update(no_key=True).get(pk=pipeline.site_id)
    if pulls_of(pipeline).filter(state__in=UNDER_WAY).exists():
        raise Conflict(f"A pull of {pipeline.label} is under way already.")
    columns = {"name": pipeline.name, "state": State.FETCHING, "due_at": due_at}
    return Upload.objects.create(pipeline=pipeline, is_pull=True, **columns)


def _fetch(upload: Upload, *, hands_it_on: bool = True) -> bool:
    if not uploads.claim(upload):
        return False
    try:
        columns = _fetched(upload)
    except Refusal as refusal:
        columns = {"state": State.REFUSED, "refusal": clean_text(str(refusal)), "due_at": None}
    if hands_it_on:
        columns.setdefault("due_at", timezone.now())
    return bool(Upload.objects.filter(pk=upload.pk, turn=upload.turn).update(**columns))


def _fetched(upload: Upload) -> dict[str, Any]:
    """Fetch the file and store it, unless an earlier pull had the same. Return the new columns."""
    pipeline = Pipeline.objects.get(pk=upload.pipeline_id or 0)
    earlier = pulls_of(pipeline).filter(state__in=[State.DONE, State.READY, State.REJECTED])
    # Under other rules the same file may mean something else.
    last = earlier.filter(pk=earlier.values("pk")[:1], version=F("pipeline__current")).first()
    if last and last.state == State.DONE and _has_had_a_file_since(pipeline, last):
        last = None
    with TemporaryFile() as file:
        reply = fetching.fetch(pipeline, file, last.validators if last else {})
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        if last and (reply.is_unchanged or digest == last.digest):
            return {"state": State.UNCHANGED, "same_as": last, "due_at": None}
        file.seek(0)
        url = current(pipeline).definition.source.url or ""
        name = pipeline.name + fetching.suffix_of(url, reply.media_type, file.read(1000))
        file.seek(0)
        upload.parts.all().delete()  # An earlier try may have been cut off.
        uploads.store(upload, file)
    return {"state": State.CHECKING, "name": name, "digest": digest, "validators": reply.validators}


def _has_had_a_file_since(pipeline: Pipeline, pulled: Upload) -> bool:
    imports = Event.objects.filter(job=None, subject=f"pipeline {pipeline}", action=Action.IMPORTED)
    return imports.filter(at__gt=pulled.created_at).exclude(actor=PULL.name).exists()
