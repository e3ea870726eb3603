"""Saves the cells that someone has changed in a sheet of failing rows, as that person's edits."""

from collections.abc import Sequence
from typing import Self

from django.db import transaction

from jobs.engine.locks import lock_newest_job
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.intake import corrections
from jobs.intake.importer import Importer
from jobs.intake.keys import LONGEST_KEY
from jobs.intake.readers import Rows
from jobs.intake.report import Example
from jobs.intake.rows import PAGE_COLUMN, PROBLEM_COLUMN, SENT_COLUMN, Row
from jobs.models import Action, Job, Page, Scope, State
from jobs.planning.plan import Plan
from jobs.values import Fields, as_text
from repair.actions.overrides import editable_fields
from repair.actions.repair import repair
from repair.actions.revise import revise


class ReturnedRows(Importer):
    @classmethod
    def instead_of(cls, importer: Importer) -> Self:
        """Return one that reports in the importer's place."""
        options = {
            name: getattr(importer, name)
            for name in ("dry_run", "hold", "definition", "forecaster")
        }
        returned = cls(importer.pipeline, importer.actor, **options)
        returned.report, returned.examples = importer.report, importer.examples
        return returned

    def _take(self, rows: Sequence[Row], reader: Rows) -> None:
        known = self.pipeline.pages.filter(key__in=[row.key for row in rows]).defer("source")
        pages = {page.key: page for page in known}
        for row in rows:
            page = pages.get(row.key)
            try:
                with transaction.atomic():
                    said = self._save(row, page, reader.key)
                    plan = said and page and self.forecaster and Plan.load(page.jobs.newest())
                    transaction.set_rollback(self.dry_run)
                if plan and self.forecaster:
                    self.forecaster.see_plan(plan, row.origin)
                verdict = "updated" if said else "unchanged"
            except Refusal as refusal:
                verdict, said = "skipped", str(refusal)
            self._count(Example(verdict, row.origin, page.title if page else row.key, said))

    def _save(self, row: Row, page: Page | None, key_field: str) -> str:
        """Save a row's changed cells, and say which they are."""
        if row.skip or row.faults:
            raise Refusal(" ".join(f.message for f in row.faults) or f"{row.skip}.".capitalize())
        if page is None:
            raise Refusal(f"Its {PAGE_COLUMN} names no page of {self.pipeline.label}.")
        job, reason = lock_newest_job(page.pk), f"Corrected in {row.origin}."
        plan = Plan.load(job)
        for name in row.fields.keys() - {*editable_fields(plan), PROBLEM_COLUMN, SENT_COLUMN}:
            note = f"The column “{name}” is no field that can be edited, and is passed over."
            if row.fields.pop(name) and note not in self.report.notes:
                self._note(note)
        if not (values := corrections.changed_cells(row, plan)):
            return ""
        is_paused = job.state == State.PAUSED
        if not job.is_open:
            if not job.page.is_live:
                raise Refusal("Its job has been abandoned since.")
            job = revise(self.actor, job, reason=reason)
        rerun = None if is_paused or self.hold or job.awaits_decision else Scope.ONWARD
        job = repair(self.actor, job, values=values, rerun=rerun, reason=reason)
        _rekey(job, values, key_field)
        if self.hold and job.state != State.PAUSED:
            with recorded(job, Action.PAUSED, self.actor, reason=reason):
                job.pause(for_launch=True)
        elif rerun is None:
            self._note(f"{row.origin}: saved, but job {job.pk} waits for a person to run it.")
        return " · ".join(
            f"{plan.label_of(n)}: {as_text(v)[:80] or '(empty)'}" for n, v in values.items()
        )


def _rekey(job: Job, values: Fields, key_field: str) -> None:
    """The team's own file will have the corrected key, and must find this page under it."""
    if key := as_text(values.get(key_field)):
        others = Page.objects.filter(site=job.page.site_id).exclude(pk=job.page_id)
        if len(key) > LONGEST_KEY or others.filter(key=key).exists():
            raise Refusal(f"The key “{key[:100]}” is not free.")
        job.page.key = key
        job.page.save(update_fields=["key"])
