"""Imports a list of live pages, such as a crawler's export, and opens a task on each."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.engine.locks import lock_page
from jobs.engine.opening import give_task, new_job, open_for_editing
from jobs.errors import Refusal
from jobs.intake.importer import Importer
from jobs.intake.readers import Rows
from jobs.intake.report import Example, Report
from jobs.intake.rows import Row
from jobs.models import Page, Pipeline, SitePost
from jobs.pipelines.bound import current
from jobs.publishing import adoption, targets
from jobs.publishing.schedule import pipeline_for_posts
from jobs.values import as_text, clean_text

URL_COLUMNS = ("address", "page", "page_url", "top_pages")
NOTE_COLUMNS = ("note", "notes", "issue", "problem", "reason", "indexability_status", "status")


class TaskImporter(Importer):
    def chunks(self, rows: Rows, *, whole: bool = True) -> Iterator[Report]:
        self.seen: set[tuple[type, int]] = set()
        return super().chunks(rows, whole=False)

    def _take(self, rows: Sequence[Row], reader: Rows) -> None:
        for row in rows:
            try:
                verdict, said = self._verdict(row), ""
            except Refusal as refusal:
                verdict, said = "skipped", str(refusal)
            self._count(Example(verdict, row.origin, as_text(row.fields.get("url")), said))

    def _verdict(self, row: Row) -> str:
        """Open a task for the row, unless this is a dry run, and return the verdict.

        A page that has an open job keeps it, so the same list can be imported again.
        """
        url = as_text(row.fields.get("url")).strip()
        found = targets.at_address(self.pipeline.site, url)
        if found is None or (isinstance(found, Page) and not found.is_live):
            raise Refusal(f"“{url[:200]}” is not a live page of {self.pipeline.site}.")
        busy = isinstance(found, Page) and found.jobs.open().exists()
        if busy or (type(found), found.pk) in self.seen:
            return "unchanged"
        self.seen.add((type(found), found.pk))
        if isinstance(found, SitePost) and pipeline_for_posts(found.site_id) is None:
            raise Refusal(adoption.NO_PIPELINE)
        return "created" if self.dry_run else self._open_task(found, row)

    @transaction.atomic
    def _open_task(self, found: Page | SitePost, row: Row) -> str:
        notes = (as_text(row.fields.get(name)).strip() for name in NOTE_COLUMNS)
        reason = clean_text(next(filter(None, notes), f"Listed in {row.origin}."), 2000)
        if isinstance(found, SitePost):
            page = adoption.adopt_for_a_job(self.actor, found)
        else:
            page = lock_page(found.pk)
        if page is None or (last := page.jobs.newest()).is_open:
            return "unchanged"
        job = new_job(page, page.pipeline, before=last)
        give_task(job, self.pipeline)
        open_for_editing(job, self.actor, reason)
        return "created"


def importer_for(pipeline: Pipeline, actor: Actor, **options: Any) -> Importer:
    if not pipeline.is_task:
        return Importer(pipeline, actor, **options)
    given = options.pop("definition", None) or current(pipeline).definition
    columns = dict.fromkeys(URL_COLUMNS, "url") | given.source.columns
    source = given.source.model_copy(update={"columns": columns})
    definition = given.model_copy(update={"key": "url", "source": source})
    return TaskImporter(pipeline, actor, definition=definition, **options)
