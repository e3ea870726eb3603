"""Compares rows with the pages they were last imported as, and opens or updates jobs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from itertools import islice
from urllib.parse import unquote

from django.db import transaction

from jobs.accounts.actors import PULL, Actor
from jobs.content.fields import is_internal
from jobs.content.paths import BadPath, clean_path
from jobs.content.publicity import publicity_of
from jobs.db.sqlite_yield import yield_to_other_writers
from jobs.engine import work
from jobs.engine.locks import lock_jobs, lock_pages
from jobs.engine.opening import new_job, save_new
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.intake import changes, images
from jobs.intake.absences import Absences
from jobs.intake.decoding import decoded_fields
from jobs.intake.forecast import Forecaster
from jobs.intake.keys import SeenKeys
from jobs.intake.readers import Rows
from jobs.intake.report import Example, Report
from jobs.intake.rows import Row
from jobs.intake.strays import Strays, corrected_key
from jobs.models import Action, Event, Job, Page, Pipeline, Site, State, Work, sets
from jobs.models.blob import pack
from jobs.models.event import Change, changes_between
from jobs.models.job import newest_job_of
from jobs.models.page import TITLE_LENGTH
from jobs.pipelines import templates
from jobs.pipelines.bound import current
from jobs.pipelines.contract_columns import terms_in
from jobs.pipelines.schema import PipelineDefinition
from jobs.planning import unsent
from jobs.planning.work import as_changes, last_imported, source_set_aside
from jobs.policy.owners import adopt_terms
from jobs.policy.priority import prioritise
from jobs.sdk import StepError
from jobs.values import Fields, clean_text, digest, stored_as

ROWS_PER_TRANSACTION = 200
EXAMPLES = 8
MOST_ROW_NOTES = 100
FROM_THE_API = "the API"
MEANWHILE = "Another import took some of these rows first, and made the changes listed for them."
PULLED_OVER = "The pipeline has a source at an address, whose values its next pull puts back."


class Importer:
    """Imports rows into a pipeline.

    Each chunk of rows commits by itself, so an interrupted import can simply be run again.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        actor: Actor,
        *,
        dry_run: bool = False,
        hold: bool = False,
        partial: bool = False,
        definition: PipelineDefinition | None = None,
        forecaster: Forecaster | None = None,
    ) -> None:
        self.pipeline, self.actor, self.dry_run, self.hold = pipeline, actor, dry_run, hold
        self.definition = definition or current(pipeline).definition
        self.report, self.row_notes, self.forecaster = Report(), 0, forecaster
        self.source, self.partial = FROM_THE_API, partial
        self.examples: dict[str, list[Example]] = {}
        self.turned: list[Row] | None = []
        """The rows that are not public, and have a page. None once it is their turn."""
        self.absences = Absences(pipeline, self.report, dry_run=dry_run)
        self.strays: Strays | None = None
        self.unsure: list[tuple[Row, str]] = []
        """The new rows that may be a stray page's, each with that page's key."""
        self.page_keys: dict[str, str] = {}
        """From the key of each that is, to its page's."""
        self.names: set[str] = set()
        self.has_nameless_rows = False
        """Some new row is unreadable or lacks its key, and so may be that of any page."""

    def chunks(self, rows: Rows, *, whole: bool = True) -> Iterator[Report]:
        """Import the rows, and yield after each chunk. `whole` says that they are all there are."""
        self.report.notes += rows.notes
        self.absences.source, whole = clean_text(self.source, 200), whole and not rows.corrects
        if whole:
            self.strays = Strays(self.pipeline, rows.key, self._title, is_pull=self.actor == PULL)
        if whole and self.actor != PULL and self.definition.source.url:
            self.partial = True
            self.report.notes.append(PULLED_OVER)
        with closing(SeenKeys(rows.key, self.definition.label_of(rows.key))) as seen:
            unique = map(seen.make_unique, rows)
            yield from self._in_chunks(unique, rows)
            # Only now is it known which pages have no row of their own.
            self.strays = None
            self.page_keys = {row.key: key for row, key in self.unsure if seen.claim(key)}
            yield from self._in_chunks((row for row, _ in self.unsure), rows)
            # These come last, since an export may have a draft beside the page that it is of.
            turned, self.turned = self.turned, None
            for row in turned or ():
                if not seen.is_free(row.key):
                    row.skip = f"it is not public ({row.held_back}), and another row has its key"
            yield from self._in_chunks(iter(turned or ()), rows)
            if self.row_notes > MOST_ROW_NOTES:
                self.report.notes.append(
                    f"… and {self.row_notes - MOST_ROW_NOTES:,} more such notes."
                )
            if self.forecaster:
                self.forecaster.finish()
            if whole and not self.partial:
                for _ in self.absences.find_gone(seen):
                    yield self.report

    def _in_chunks(self, rows: Iterator[Row], reader: Rows) -> Iterator[Report]:
        while chunk := list(islice(rows, ROWS_PER_TRANSACTION)):
            self._take(chunk, reader)
            if self.forecaster:
                self.forecaster.forecast.read = self.report.rows
            yield self.report
            if not self.dry_run:
                yield_to_other_writers()

    def _take(self, rows: Sequence[Row], reader: Rows) -> None:
        """Judge the rows, which renders templates, and only then lock anything."""
        pages, by_verdict = self._pages_of(rows), defaultdict[str, list[Row]](list)
        with sets.together([page.pk for page in pages.values()]):
            for row in rows:
                if not self._puts_off(row, page := pages.get(row.key)):
                    self.names.update(row.fields)
                    by_verdict[verdict := self._judge(self._decoded(row), page)].append(row)
                    self._add(verdict)
                    if self.forecaster and verdict in ("created", "updated"):
                        self.forecaster.see_row(row, page)
        new, changed = by_verdict["created"], by_verdict["updated"]
        present = {pages[row.key].pk: row for row in [*changed, *by_verdict["unchanged"]]}
        if self.dry_run:
            self._note_present(present)
            return
        # A page that is on hold or faulty is listed before any step gives it its title.
        titles = {r.key: self._rendered("title", r.fields) for r in new if self.hold or r.faults}
        with transaction.atomic():
            self._lock_site()
            self._note_present(present)
            images.store(file for row in [*new, *changed] for file in row.images)
            made_since = self._pages_of(new)
            self._create([row for row in new if row.key not in made_since], titles)
            for row in (row for row in new if row.key in made_since):
                self._recount("created", verdict := self._judge(row, made_since[row.key]))
                changed += [row] if verdict == "updated" else []
            pages |= made_since
            self._update({pages[row.key].pk: row for row in changed}, reader.key)

    def _pages_of(self, rows: Sequence[Row]) -> dict[str, Page]:
        keys = {self.page_keys.get(row.key, row.key): row.key for row in rows}
        known = Page.objects.filter(site=self.pipeline.site_id, key__in=keys)
        return {keys[page.key]: page for page in known}

    def _lock_site(self) -> None:
        """Have two imports into one site take turns, or both would create a page."""
        Site.objects.select_for_update(no_key=True).get(pk=self.pipeline.site_id)
        if current(Pipeline.objects.get(pk=self.pipeline.pk)).definition.key != self.definition.key:
            raise Refusal("The pipeline's key has just changed. Import the file again.")

    def _add(self, verdict: str, rows: int = 1) -> None:
        self.report.rows += rows
        setattr(self.report, verdict, getattr(self.report, verdict) + rows)

    def _recount(self, was: str, verdict: str) -> None:
        """Count a row anew, since another import has got to its page after it was judged."""
        if MEANWHILE not in self.report.notes:
            self.report.notes.append(MEANWHILE)
        self._add(was, -1)
        self._add(verdict)

    def _puts_off(self, row: Row, page: Page | None) -> bool:
        """Keep a row for the end if the rows after it decide what it is, and say whether it was."""
        if page and row.held_back and not row.skip and self.turned is not None:
            self.turned.append(row)
            return True
        if page or row.skip or row.held_back or self.strays is None:
            return False
        if key := self.strays.key_for(decoded_fields(row.fields, self.definition)):
            self.unsure.append((row, key))
        return bool(key)

    def _note_present(self, rows: dict[int, Row]) -> None:
        for page, said in self.absences.see({page: row.held_back for page, row in rows.items()}):
            self._note(f"{rows[page].origin}: {said}")
        if self.actor == PULL and not self.dry_run:
            Page.objects.filter(pk__in=rows, is_pulled=False).update(is_pulled=True)

    def _decoded(self, row: Row) -> Row:
        row.as_written = digest(row.source)
        row.fields = decoded_fields(row.fields | stored_as(row.besides, "The row"), self.definition)
        row.faults += row.doubts
        return row

    def _judge(self, row: Row, page: Page | None) -> str:
        if page and page.pipeline_id != self.pipeline.pk:
            row.skip = (
                f"its key belongs to a page of the pipeline {page.pipeline}. The pipelines of a "
                "site share their keys, so tell these rows apart by another column"
            )
        row.terms, faults = terms_in(row.fields, self.definition)
        self.report.not_public += bool(row.held_back)
        if row.held_back and not (page and (page.is_live or page.jobs.open().exists())):
            row.skip = row.skip or f"it is not public: {row.held_back}"
        if row.skip:
            verdict, said = "skipped", [f"skipped, because {row.skip}."]
        else:
            verdict = "created" if not page else "unchanged" if _is_same(row, page) else "updated"
            said = [*(fault.message for fault in row.faults), *faults, *self._left_out(row, page)]
            said += self._on_publicity(row, page, verdict)
            if page and verdict == "updated":
                said += self._held_back(page)
                changes.describe(self.report, row, page, self.definition)
                said += changes.on_overrides(self.report, row, page, self.definition)
            self.has_nameless_rows |= bool(not page and row.faults and row.key.startswith("row-"))
        for each in said:
            self._note(f"{row.origin}: {each}")
        group = "faulty" if row.faults and verdict in ("created", "updated") else verdict
        if len(shown := self.examples.setdefault(group, [])) < EXAMPLES:
            shown.append(self._example(verdict, row, page, " ".join(said)))
        return verdict

    def _on_publicity(self, row: Row, page: Page | None, verdict: str) -> Iterator[str]:
        is_live = page is not None and page.is_live
        if row.held_back and is_live and self.actor == PULL:
            yield f"It is no longer public: {row.held_back}."
        elif row.held_back and is_live:
            then = "Its job asks a person to" if verdict == "updated" else "A person can"
            yield f"It is not public ({row.held_back}), but is still live. {then} withdraw it."
        elif row.held_back:
            yield f"It is not public ({row.held_back}), so its job will not publish it."
        elif verdict != "unchanged" and not is_live:
            begins = publicity_of(row.fields, self.definition.data_fields).begins
            self.report.scheduled += begins is not None
            if begins:
                yield f"It waits until {begins.day} {begins:%B %Y}."

    def _left_out(self, row: Row, page: Page | None) -> Iterator[str]:
        """Say which of the row's values stay set aside, and count the row if any do."""
        aside = source_set_aside(page) if page else []
        if same := [each for each in aside if row.source.get(each.field) == each.new]:
            self.report.set_aside += 1
            labels = ", ".join(self.definition.label_of(each.field) for each in same)
            yield f"Set aside with job {same[0].job_id}, and so left out: {labels}."

    def _held_back(self, page: Page) -> Iterator[str]:
        if not (job := newest_job_of(page.pk)).is_open:
            return
        if job.state == State.PAUSED and not (job.held or hasattr(page, "absence")):
            yield f"Job {job.pk} is paused, so readers get this only once a person sends it on."
        elif job.in_repair and (names := unsent.authors(job)):
            who = " and ".join(names)
            yield f"Job {job.pk} is not re-run, since {who} saved edits and did not send them."

    def _example(self, verdict: str, row: Row, page: Page | None, said: str) -> Example:
        title, path = (self._rendered(name, row.fields) for name in ("title", "path"))
        path = path and self._address(path, row, page)
        if page and verdict == "updated" and not said:
            names = (change["field"] for change in changes_between(last_imported(page), row.fields))
            labels = (self.definition.label_of(name) for name in names if not is_internal(name))
            said = f"Changed: {', '.join(labels)}"
        title = title or Page(key=row.key).title_from(row.fields)
        return Example(verdict, row.origin, title[:TITLE_LENGTH], (said or path)[:TITLE_LENGTH])

    def _address(self, path: str, row: Row, page: Page | None) -> str:
        """Return where on its site a row's page will be, which need not be where it asks."""
        site, fields = current(self.pipeline).site, row.fields | self.definition.slug_rules
        if page and page.url:
            return unquote(page.url.removeprefix(site.base_url))
        with suppress(BadPath):
            path = site.address_for(site.fit_path(clean_path(path), fields), fields)
        return unquote(path.removeprefix(site.base_url))

    def _title(self, fields: Fields) -> str:
        return self._rendered("title", fields) or Page().title_from(fields)

    def _rendered(self, name: str, fields: Fields) -> str:
        fields = {**fields, **self.definition.slug_rules}
        try:
            return templates.render(name, self.definition.templates.get(name, ""), fields)
        except StepError:
            return ""

    def _count(self, example: Example) -> None:
        """Count a row that was dealt with by itself, and keep the first few of each verdict."""
        self._add(example.verdict)
        if example.verdict == "skipped":
            self._note(f"{example.origin}: skipped. {example.detail}")
        if len(shown := self.examples.setdefault(example.verdict, [])) < EXAMPLES:
            shown.append(example)

    def _note(self, note: str) -> None:
        self.row_notes += 1
        if self.row_notes <= MOST_ROW_NOTES:
            self.report.notes.append(note)

    def _create(self, rows: Sequence[Row], titles: Mapping[str, str]) -> None:
        pages, places = [], Page.places(self.pipeline.site_id)
        for row, source in zip(rows, pack(*(row.source for row in rows)), strict=True):
            page = Page(site_id=self.pipeline.site_id, pipeline=self.pipeline, key=row.key)
            page.source, page.source_digest, page.origin = source, digest(row.source), row.origin
            page.terms, page.place, page.is_decoded = row.terms, next(places), True
            page.is_pulled = self.actor == PULL
            drafted = titles.get(row.key)
            page.title = page.title_from({"title": drafted} if drafted else row.fields)
            pages.append(page)
        self._open([new_job(page, self.pipeline) for page in Page.objects.bulk_create(pages)], {})

    def _update(self, rows: Mapping[int, Row], key_field: str) -> None:
        """Give each page its row, as the work of its open job or of a new one."""
        pages, taken = lock_pages(rows), dict[int, list[Work]]()
        with sets.together(pages):
            for page in pages.values():
                if _is_same(rows[page.pk], page):
                    self._recount("updated", "unchanged")
                else:
                    taken[page.pk] = self._take_row(page, rows[page.pk], key_field)
            last = [newest_job_of(pk) for pk in taken]
        opened = self._open(
            [new_job(pages[j.page_id], self.pipeline, before=j) for j in last if not j.is_open],
            {pk: as_changes(changes) for pk, changes in taken.items()},
        )
        still_open = lock_jobs({job.pk: job.page_id for job in last if job.is_open}, "failure")
        with sets.together(taken):
            for job in [*opened, *still_open]:
                work.note_source(job, taken[job.page_id], self.actor)
            for job in still_open:
                self._send_on(job, as_changes(taken[job.page_id]))
            for job in [*opened, *still_open]:
                work.retire_overrides(job, self.actor, _reason_for(job))

    def _take_row(self, page: Page, row: Row, key_field: str) -> list[Work]:
        if page.key != row.key and page.key != corrected_key(page, key_field):
            page.key = row.key
        page.pipeline, page.origin, page.is_decoded = self.pipeline, row.origin, True
        sets.change(page, ["key", "origin", "is_decoded"])
        return work.take_row(page, row.source)

    def _send_on(self, job: Job, changed: Sequence[Change]) -> None:
        reason = _reason_for(job)
        with recorded(job, Action.SOURCE_CHANGED, self.actor, reason=reason, changes=changed):
            job.version += 1
            if self.hold and job.state != State.PAUSED and not job.awaits_decision:
                job.pause(for_launch=True)
            elif job.waits_to_publish or (
                job.in_repair and not (job.awaits_decision or unsent.authors(job))
            ):
                job.rerun()
            adopt_terms(job)
            prioritise(job)

    def _open(self, jobs: Sequence[Job], changed: Mapping[int, Sequence[Change]]) -> list[Job]:
        for job in jobs:
            job.source = clean_text(self.source, 200)
            if self.hold:
                job.pause(for_launch=True)
        saved = save_new(jobs, self.actor, "Imported.")
        Event.objects.bulk_create(
            Event.build(
                Action.CREATED,
                self.actor,
                job=job,
                to_state=job.state,
                reason=_reason_for(job),
                changes=changed.get(job.page_id, ()),
                automatic=True,
            )
            for job in saved
        )
        return saved


def _reason_for(job: Job) -> str:
    return f"Imported from {job.page.origin}."


def _is_same(row: Row, page: Page) -> bool:
    last = page.imported_digest or page.source_digest
    return last == digest(row.source) or (last == row.as_written and not page.is_decoded)
