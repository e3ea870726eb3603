"""Compares rows with the pages they were last imported as, and opens or updates jobs."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from django.db import connection, transaction

from jobs.accounts.actors import Actor
from jobs.content.fields import is_internal
from jobs.engine.locks import lock_job, lock_page
from jobs.engine.moves import recorded
from jobs.intake import images
from jobs.intake.keys import with_unique_keys
from jobs.intake.opening import new_job, save_new
from jobs.intake.readers import Reader
from jobs.intake.rows import Row
from jobs.intake.terms import terms_in
from jobs.models import Action, Event, Job, Page, Pipeline, Site, State
from jobs.models.blob import pack, unpack
from jobs.models.event import Change, changes_between
from jobs.pipelines.bound import current
from jobs.policy.contract import adopt_terms
from jobs.policy.priority import prioritise
from jobs.values import digest

ROWS_PER_TRANSACTION = 200
MOST_ROW_NOTES = 100
SQLITE_GAP_SECONDS = 0.01  # For other writers to get the lock between two transactions.


@dataclass
class Report:
    rows: int = 0
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: int = 0
    notes: list[str] = field(default_factory=list)


class Importer:
    """Each chunk of rows commits by itself, so an interrupted import can simply be run again."""

    def __init__(
        self, pipeline: Pipeline, actor: Actor, *, dry_run: bool = False, hold: bool = False
    ) -> None:
        self.pipeline, self.actor, self.dry_run, self.hold = pipeline, actor, dry_run, hold
        self.bound = current(pipeline)
        self.report = Report()
        self.row_notes = 0

    def run(self, reader: Reader, on_progress: Callable[[int], None]) -> Report:
        self.report.notes += reader.notes
        label = self.bound.definition.label_of(reader.key)
        rows = with_unique_keys(reader, reader.key, label)
        while chunk := list(islice(rows, ROWS_PER_TRANSACTION)):
            self._take(chunk)
            on_progress(self.report.rows)
            if connection.vendor == "sqlite":
                time.sleep(SQLITE_GAP_SECONDS)
        if self.row_notes > MOST_ROW_NOTES:
            self.report.notes.append(f"… and {self.row_notes - MOST_ROW_NOTES:,} more such notes.")
        return self.report

    @transaction.atomic
    def _take(self, rows: Sequence[Row]) -> None:
        # Two imports into one site take turns, or both would create the same page.
        site = Site.objects.select_for_update(no_key=True).get(pk=self.pipeline.site_id)
        known = Page.objects.filter(site=site, key__in=[row.key for row in rows]).defer("source")
        pages = {page.key: page for page in known}
        new, changed = [], []
        for row in rows:
            page = pages.get(row.key)
            if page and page.pipeline_id != self.pipeline.pk:
                row.skip = f"its key belongs to a page of the pipeline {page.pipeline}"
            if row.skip:
                self.report.skipped += 1
                self._note(f"{row.origin}: skipped, because {row.skip}.")
            elif page and page.source_digest == digest(row.source):
                self.report.unchanged += 1
            elif page:
                changed.append((page.pk, row))
            else:
                new.append(row)
            row.terms, faults = terms_in(row.fields, self.bound.definition)
            for fault in [] if row.skip else [*([row.fault.message] if row.fault else []), *faults]:
                self._note(f"{row.origin}: {fault}")
        self.report.rows += len(rows)
        self.report.created += len(new)
        self.report.updated += len(changed)
        if not self.dry_run:
            images.store(file for row in [*new, *dict(changed).values()] for file in row.images)
            self._create(new)
            for page_id, row in sorted(changed, key=lambda pair: pair[0]):
                self._update(lock_page(page_id), row)

    def _note(self, note: str) -> None:
        self.row_notes += 1
        if self.row_notes <= MOST_ROW_NOTES:
            self.report.notes.append(note)

    def _create(self, rows: Sequence[Row]) -> None:
        pages, places = [], Page.places(self.pipeline.site_id)
        for row, source in zip(rows, pack(*(row.source for row in rows)), strict=True):
            page = Page(site_id=self.pipeline.site_id, pipeline=self.pipeline, key=row.key)
            page.source, page.source_digest, page.origin = source, digest(row.source), row.origin
            page.title, page.terms, page.place = (
                page.title_from(row.fields),
                row.terms,
                next(places),
            )
            pages.append(page)
        self._open([new_job(page, self.pipeline) for page in Page.objects.bulk_create(pages)])

    def _update(self, page: Page, row: Row) -> None:
        changes = changes_between(unpack(page.source)[0], row.source)
        changes = [change for change in changes if not is_internal(change["field"])]
        [page.source] = pack(row.source)
        page.source_digest, page.origin = digest(row.source), row.origin
        page.terms = row.terms
        page.save(update_fields=["source", "source_digest", "origin", "terms"])

        last = page.jobs.latest("id")
        if not last.is_open:
            self._open([new_job(page, self.pipeline, before=last)], changes)
            return
        job = lock_job(last)
        reason = f"Imported from {row.origin}."
        with recorded(job, Action.SOURCE_CHANGED, self.actor, reason=reason, changes=changes):
            job.version += 1
            if self.hold and job.state != State.PAUSED and not job.awaits_decision:
                job.pause(for_launch=True)
            elif (job.in_repair and not job.awaits_decision) or job.waits_to_publish:
                job.rerun()
            adopt_terms(job)
            prioritise(job)

    def _open(self, jobs: Sequence[Job], changes: Sequence[Change] = ()) -> None:
        for job in jobs if self.hold else ():
            job.pause(for_launch=True)
        jobs = save_new(jobs, self.actor, "Imported.")
        Event.objects.bulk_create(
            Event.build(
                Action.CREATED,
                self.actor,
                job=job,
                to_state=job.state,
                reason=f"Imported from {job.page.origin}.",
                changes=changes,
                automatic=True,
            )
            for job in jobs
        )
