"""Actions for importing through the console or the API: upload, say how to read it, and start."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import IO

from django.db import transaction
from django.db.models import Sum
from django.db.models.functions import Length
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Conflict, NotAllowed, Refusal
from jobs.files import safe_name
from jobs.intake.readers import check_kind
from jobs.intake.rows import PAGE_COLUMN
from jobs.models import Action, Event, Pipeline, Site, Upload
from jobs.pipelines.explain import parse
from jobs.pipelines.source import SourceRules
from jobs.values import Fields, stored_as
from repair.actions.import_pages import check_takes_imports
from repair.actions.save_pipeline import store_pipeline
from repair.actions.start_pipeline import Draft, start_pipeline, unsaved_pipeline
from repair.imports import uploads
from repair.queries.pulls import pulls_of

SMALL_BYTES = 200_000  # Previewed within the request, in a second or two.
READING = ("columns", "sheet", "date_order", "decimal_mark")
State = Upload.State


def upload_file(
    actor: Actor, pipeline: Pipeline | None, *, name: str, size: int, file: IO[bytes]
) -> Upload:
    """Store a file, and begin its preview.

    Nothing is imported until it has been previewed and started. An editor may upload only a sheet
    of failing rows.
    """
    actor.require(Ability.REPAIR if pipeline else Ability.MANAGE)
    if actor.user is None:
        raise Refusal("A file is uploaded in a person's name.")
    if pipeline:
        check_takes_imports(pipeline)
    name = safe_name(name)
    check_kind(name, size)
    upload = Upload.objects.create(
        author=actor.user,
        name=name,
        pipeline=pipeline,
        state=State.REFUSED,
        refusal="The upload was cut off.",
    )
    uploads.store(upload, file)
    if not actor.can(Ability.MANAGE) and not uploads.is_of_failing_rows(upload):
        upload.delete()
        raise NotAllowed(
            "It takes a lead to import pages. You can bring back a sheet from “Download the "
            f"rows”, if it still has its column {PAGE_COLUMN}."
        )
    return preview_again(actor, upload, {})


def preview_again(
    actor: Actor, upload: Upload, reading: Fields, draft: Draft | None = None
) -> Upload:
    """Preview an upload with another reading of its file, or another draft of its new pipeline."""
    actor.require(Ability.MANAGE if reading or draft else Ability.REPAIR)
    if draft:
        unsaved_pipeline(actor, draft, upload.reading | reading)
    with _changing(actor, upload) as upload:
        given = parse(SourceRules, stored_as(reading, "The reading")).model_dump(exclude_unset=True)
        if extra := sorted(set(given) - set(READING)):
            raise Refusal(f"It takes an engineer to set “{extra[0]}”, in the pipeline.")
        upload.draft = asdict(draft) if draft else upload.draft
        if given.get("sheet", "") != upload.reading.get("sheet", "") and "sheet" in given:
            upload.draft.pop("templates", None)  # Other columns need another guess.
        upload.reading |= given
        upload.author = actor.user if (draft or upload.is_pull) and actor.user else upload.author
        upload.state, upload.refusal = State.CHECKING, ""
    size = upload.parts.aggregate(size=Sum(Length("data")))["size"] or 0
    if size <= SMALL_BYTES:
        uploads.preview_now(upload)
    return Upload.objects.get(pk=upload.pk)


def start_import(
    actor: Actor, upload: Upload, *, hold: bool = False, partial: bool = False
) -> Upload:
    """Start importing a previewed file.

    How the file is read becomes part of the pipeline, so that the next one is read alike.
    """
    with _changing(actor, upload) as upload:
        if upload.state != State.READY:
            raise Conflict("This file has no finished preview to import.")
        if upload.pipeline is None:
            upload.pipeline = start_pipeline(actor, Draft(**upload.draft), upload.reading)
        Site.objects.select_for_update(no_key=True).get(pk=upload.pipeline.site_id)
        pipeline = Pipeline.objects.get(pk=upload.pipeline.pk)
        check_takes_imports(pipeline)
        stored = pipeline.definition.get("source", {})
        if changed := {
            k: v for k, v in upload.reading.items() if (v or None) != (stored.get(k) or None)
        }:
            definition = pipeline.definition | {"source": stored | changed}
            store_pipeline(
                actor, pipeline.name, definition, f"Chosen for the import of {upload.name}."
            )
        if upload.is_pull:
            _log_decision(Action.PULL_ACCEPTED, actor, upload)
        upload.author, upload.hold, upload.state = actor.user, hold, State.IMPORTING
        upload.report, upload.partial = {}, partial and not upload.is_pull
    return upload


def drop_upload(actor: Actor, upload: Upload) -> None:
    """Delete a file whose import has not started. Of a pull, the record stays."""
    with transaction.atomic():
        if not (upload := _locked(actor, upload)).is_pull:
            upload.delete()
            return
        upload.parts.all().delete()
        upload.state, upload.author = State.REJECTED, actor.user
        upload.turn, upload.due_at = upload.turn + 1, None
        upload.save()
        _log_decision(Action.PULL_REJECTED, actor, upload)


def _log_decision(action: Action, actor: Actor, pull: Upload) -> None:
    Event.log(action, actor, subject=f"pipeline {pull.pipeline}", reason=" ".join(pull.brake))


def check_may_see(actor: Actor, upload: Upload) -> None:
    is_theirs = upload.author == actor.user and not upload.is_pull
    actor.require(Ability.REPAIR if is_theirs else Ability.MANAGE)


@contextmanager
def _changing(actor: Actor, upload: Upload) -> Iterator[Upload]:
    with transaction.atomic():
        yield (upload := _locked(actor, upload))
        upload.turn, upload.due_at = upload.turn + 1, timezone.now()
        upload.save()


def _locked(actor: Actor, upload: Upload) -> Upload:
    check_may_see(actor, upload)
    if (now := Upload.objects.select_for_update(no_key=True).filter(pk=upload.pk).first()) is None:
        raise Conflict("This file has been dropped.")
    if now.is_started:
        raise Conflict("This import has been started already.")
    if now.is_pull and now.pipeline:
        Site.objects.select_for_update(no_key=True).get(pk=now.pipeline.site_id)
        later = pulls_of(now.pipeline).filter(pk__gt=now.pk)
        if not now.is_open or later.exclude(state__in=[State.UNCHANGED, State.REFUSED]).exists():
            raise Conflict("This pull has ended, or a newer one is taking its place.")
    return now
