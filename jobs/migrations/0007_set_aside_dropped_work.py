"""Finds the work that release 0.1 left unpublished on its pages, and gives it back to its jobs.

In 0.1 an edit or an imported row belonged to the page once it was saved. The audit log and the
overrides' history say which job made each change since the page was last published. An abandoned
or rejected job's changes are set aside, an open job's become pending, and a completed job's stay.
Each value that is taken off a page is kept in a `Work` row.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from django.db import migrations
from django.db.models import F, Q
from django.utils import timezone

from jobs.content import details, images, markdown
from jobs.pipelines.contract_columns import terms_in
from jobs.pipelines.schema import PipelineDefinition
from jobs.values import as_text, canonical, digest

PAGES_AT_ONCE = 200
INLINE_CHARACTERS = 300
NEVER = datetime.min.replace(tzinfo=UTC)
REASON = "Set aside, since its job was abandoned or rejected."

IMPORTS = ("created", "source_changed")
ACTIONS = (*IMPORTS, "contract_changed", "published")
STEPS = ("link", "preflight", "publish", "hand_back")
OVERRIDE_COLUMNS = ("value", "replaced", "source_digest", "author", "reason")
# What the importer notes beside a row is in no event, but these steps have read it.
READER_OF_NOTE = {"_images": "preflight", "_file_links": "link", "_fault": "preflight"}
THE_TEXT = {"body", "featured_image", "image", "cover"}
SHAPE_THE_PAGE = (
    *("link_targets", "cluster", "references"),
    *("topic", "goal", "reader", "question", "output_format"),
)

Row = Any
"""A row of one of the models as they stood at this migration."""
Held = dict[str, Any] | None
"""A value as `Work` holds it, or None where there is none."""
Key = tuple[str, str]
"""A layer and a field."""


def held(value: Any) -> Held:
    return None if value is None else {"value": value}


@dataclass(frozen=True)
class Change:
    job: Row
    layer: str
    field: str
    before: Held
    after: Held
    author: str
    at: datetime

    @property
    def key(self) -> Key:
        return self.layer, self.field


class Store:
    """Reads what is known of some pages in a few queries, and gathers the rows to add."""

    def __init__(self, model: Callable[[str], Any], database: str, page_ids: list[int]) -> None:
        self.model, self.database = model, database
        self.pages = list(self.rows("Page").filter(pk__in=page_ids).select_related("pipeline"))
        self.jobs = self._by_page("Job", "page", page_ids, "id state terms created_at closed_at")
        self.events = self._by_page(
            "Event", "job__page", page_ids, "job action actor at changes detail", action__in=ACTIONS
        )
        self.attempts = self._by_page(
            "Attempt",
            "job__page",
            page_ids,
            "job run step outcome started_at input output",
            step__in=STEPS,
        )
        self.edits = self._by_page(
            "HistoricalOverride",
            "page_id",
            page_ids,
            "field changed_at history_type history_date history_user__username "
            + " ".join(OVERRIDE_COLUMNS),
        )
        self._contents: dict[str, str] = {}
        self._read_blobs(value for page in self.pages for value in page.source.values())
        self._new: dict[str, list[Row]] = defaultdict(list)

    def rows(self, name: str) -> Any:
        return self.model(name).objects.using(self.database)

    def add(self, name: str, **columns: Any) -> None:
        self._new[name].append(self.model(name)(**columns))

    def save(self) -> None:
        for name, new in self._new.items():
            self.rows(name).bulk_create(new, batch_size=500, ignore_conflicts=name == "Blob")

    def unpack(self, value: Any) -> Any:
        """Return a stored value, or raise KeyError if it has been pruned."""
        self._read_blobs([value])
        return json.loads(self._contents[value["blob"]]) if isinstance(value, dict) else value

    def pack(self, value: Any) -> Any:
        text = value if isinstance(value, str) else canonical(value)
        if len(text) <= INLINE_CHARACTERS and not isinstance(value, dict):
            return value
        self.add("Blob", digest=digest(value), content=canonical(value))
        return {"blob": digest(value)}

    def _read_blobs(self, values: Iterable[Any]) -> None:
        wanted = {each["blob"] for each in values if isinstance(each, dict)}
        if unread := {key for key in wanted if key not in self._contents}:
            found = self.rows("Blob").in_bulk(unread)
            self._contents |= {key: blob.content for key, blob in found.items()}

    def _by_page(
        self, name: str, page: str, ids: list[int], columns: str, **only: Any
    ) -> dict[int, list[Row]]:
        found = self.rows(name).filter(**{f"{page}__in": ids}, **only).order_by("pk")
        grouped = defaultdict(list)
        for row in found.values_list(page, *columns.split(), named=True):
            grouped[row[0]].append(row)
        return grouped


class History:
    """Works out what was changed on a page since it was last published, and in which job."""

    def __init__(self, store: Store, page: Row) -> None:
        self.store, self.page = store, page
        self.jobs = {job.id: job for job in store.jobs[page.pk]}
        self.events, self.attempts = store.events[page.pk], store.attempts[page.pk]
        self.source = {name: self._value(each) for name, each in page.source.items()}
        self.confirmed = {e.detail["revision"] for e in self.events if e.action == "published"}
        self.was_accepted = page.live_revision is not None or any(
            job.state == "completed" for job in self.jobs.values()
        )
        self.published_at = max(
            (each.started_at for each in self.attempts if self._went_out(each)), default=NEVER
        )

    def changes(self) -> list[Change]:
        """Return them with each field's in order."""
        imports = [e for e in self._since(*IMPORTS) if e.actor != "system"]
        imported = [change for event in imports for change in self._listed_in(event, "source")]
        first = list(self._first_source(imported))
        noted = self._notes(imports, from_nothing=bool(first)) if imports else ()
        return [*first, *imported, *noted, *self._overrides(), *self._terms()]

    def sent_by(self, job: Row) -> dict[int, datetime]:
        """Return the revisions that a job tried to publish, and when it last began to."""
        return {
            each.input["_revision"]: each.started_at
            for each in self.attempts
            if each.job == job.id and each.step == "publish" and "_revision" in each.input
        }

    def last_published_by(self, job: Row) -> datetime | None:
        sent = self.sent_by(job)
        return max((sent[revision] for revision in self.confirmed & {*sent}), default=None)

    def carriers_of(self, change: Change) -> list[int]:
        """Return the revisions that a change was sent in. Those of an external site are runs."""
        own = (each for each in self.attempts if each.job == change.job.id)
        runs = {each.run: each.started_at for each in own if each.step == "hand_back"}
        return [n for n, at in (self.sent_by(change.job) | runs).items() if change.at <= at]

    def _went_out(self, attempt: Row) -> bool:
        """Say whether an attempt read all the page's values for something that then went out."""
        job = self.jobs[attempt.job]
        if attempt.outcome != "succeeded":
            return False
        if attempt.step == "hand_back":
            return bool(job.state == "completed")
        revision = attempt.output.get("_revision", 0) if attempt.step == "preflight" else 0
        # A change that no template shows renders the live revision again, even if it is rejected.
        return revision in self.confirmed and (
            job.state == "completed" or self.sent_by(job).get(revision, NEVER) >= attempt.started_at
        )

    def _since(self, *actions: str) -> list[Row]:
        return [e for e in self.events if e.action in actions and e.at > self.published_at]

    def _listed_in(self, event: Row, layer: str) -> Iterator[Change]:
        for each in event.changes:
            old, new, job = held(each["old"]), held(each["new"]), self.jobs[event.job]
            yield Change(job, layer, each["field"], old, new, event.actor, event.at)

    def _first_source(self, imported: list[Change]) -> Iterator[Change]:
        """Yield the values that made the page, if its first job was dropped and none accepted."""
        first = self.jobs[min(self.jobs)]
        if self.was_accepted or first.state != "abandoned" or "_task" in self.source:
            return
        values = {name: held(value) for name, value in self.source.items()}
        values |= {change.field: change.before for change in reversed(imported)}
        author = self.events[0].actor if self.events else "system"
        names_the_page = (self.page.pipeline.definition.get("key"), "_file")
        for name, value in values.items():
            if value and name not in (*names_the_page, *READER_OF_NOTE):
                yield Change(first, "source", name, None, value, author, first.created_at)

    def _notes(self, imports: list[Row], *, from_nothing: bool) -> Iterator[Change]:
        """Yield the changes to what the importer noted. Images and links go with their text."""
        of_text = [e for e in imports if THE_TEXT & {each["field"] for each in e.changes}]
        unexplained = [e for e in imports if not e.changes]
        for name in READER_OF_NOTE:
            event = (imports if name == "_fault" else of_text or unexplained or imports)[-1]
            now = self.source.get(name)
            then = None if from_nothing else self._note_as_published(name)
            if then != now:
                job = self.jobs[event.job]
                yield Change(job, "source", name, held(then), held(now), event.actor, event.at)

    def _note_as_published(self, name: str) -> Any:
        """Return what a note held when the page was last published, or else what it holds now."""
        readings = [
            each
            for each in self.attempts
            if (each.step, each.outcome) == (READER_OF_NOTE[name], "succeeded")
            and each.started_at <= self.published_at
        ]
        if not readings:
            return self.source.get(name)
        try:
            return self.store.unpack(readings[-1].input.get(name))
        except KeyError:
            if name == "_images":
                return self._images_in(readings[-1].output["_revision"]) or None
            return self.source.get(name)

    def _images_in(self, number: int) -> list[str]:
        """Make a pruned list of images again from its revision, which is never pruned."""
        revision = self.store.rows("Revision").get(page=self.page, number=number)
        given = {name: self._value(each) for name, each in revision.fields.items()}
        shown = canonical([self._value(each) for each in revision.content.values()])
        paths = list(dict.fromkeys(re.findall(rf"{images.FOLDER}[0-9a-f]+-[\w-]+\.\w+", shown)))
        in_text = images.references(markdown.to_html(as_text(given.get("body"))))
        entries = []
        for reference in dict.fromkeys(filter(None, [details.one("image", given), *in_text])):
            name = unquote(re.split(r"[?#]", reference)[0])
            for path in paths:
                if path == images.path_for(
                    images.digest_in(path), name, PurePosixPath(path).suffix
                ):
                    entries.append(f"{path} {reference}")
                    paths.append(paths.pop(paths.index(path)))  # Another file may share its name.
                    break
        return entries

    def _overrides(self) -> Iterator[Change]:
        edits, jobs = self.store.edits[self.page.pk], list(self.jobs.values())
        last_of = {edit.field: edit for edit in edits}
        values: dict[str, Held] = {}
        for edit in edits:
            before, at = values.get(edit.field), edit.history_date
            columns = {name: getattr(edit, name) for name in OVERRIDE_COLUMNS}
            columns["changed_at"] = edit.changed_at.isoformat()
            values[edit.field] = after = None if edit.history_type == "-" else columns
            job = next((job for job in reversed(jobs) if job.created_at <= at), jobs[0])
            # Hiding a page counts at once, and 0.1 hid it again when a restore was abandoned.
            is_restoring = after is None and edit is last_of[edit.field] and job.closed_at is None
            if at > self.published_at and (edit.field != "_visibility" or is_restoring):
                author = edit.history_user__username or edit.author
                yield Change(job, "override", edit.field, before, after, author, at)

    def _terms(self) -> Iterator[Change]:
        """Yield abandoned changes to the contract. An open job's are read from its events."""
        for event in self._since("contract_changed") if self.was_accepted else ():
            for change in self._listed_in(event, "contract"):
                if change.job.state == "abandoned" and change.field in SHAPE_THE_PAGE:
                    yield change

    def _value(self, packed: Any) -> Any:
        try:
            return self.store.unpack(packed)
        except KeyError:
            return "(this value is no longer stored)"


class Sorter:
    """Replays a page's changes job by job under the new rule, and stores what that leaves."""

    def __init__(self, history: History) -> None:
        self.history, self.store, self.page = history, history.store, history.page
        self.values: dict[Key, Held] = {}
        """What each changed field holds without the abandoned work."""
        self.dropped: dict[Key, Change] = {}
        """The abandoned changes that 0.1 left in force."""
        self.work: list[tuple[Change, str]] = []

    def sort_out(self) -> None:
        changes = self.history.changes()
        for job in self.history.jobs.values():
            self._replay(job, [change for change in changes if change.job is job])
        for change, state in self.work:
            columns = {name: value for name, value in vars(change).items() if name != "job"}
            sent_in = [] if state == "outdated" else self.history.carriers_of(change)
            columns |= {"page_id": self.page.pk, "job_id": change.job.id}
            self.store.add("Work", **columns, state=state, sent_in=sent_in)
        if self.work:
            self._put_back()

    def _replay(self, job: Row, changes: list[Change]) -> None:
        is_abandoned, own = job.state == "abandoned", {change.key for change in changes}
        self.work = [
            (each, "outdated" if each.layer == "source" and each.key in own else state)
            for each, state in self.work
        ]
        self.dropped = {key: each for key, each in self.dropped.items() if key not in own}
        if is_abandoned:
            # It showed what earlier jobs had dropped. These rows keep that, and offer nothing.
            for each in self.dropped.values():
                self._keep(replace(each, job=job, before=self.values[each.key]), "outdated")
            if published_at := self.history.last_published_by(job):
                self._job(job).update(accepted_until=published_at)
        else:
            self._disinherit(job)

        for change in changes:
            self.values.setdefault(change.key, change.before)
        values = dict(self.values) if is_abandoned else self.values
        for change in changes:
            if job.state != "completed":
                state = "set_aside" if is_abandoned else "pending"
                self._keep(replace(change, before=values[change.key]), state)
            values[change.key] = change.after
            if is_abandoned:
                self.dropped[change.key] = change

    def _keep(self, change: Change, state: str) -> None:
        if change.before or change.after:
            self.work.append((change, state))

    def _disinherit(self, job: Row) -> None:
        """Take back the abandoned terms that a later job began with, unless it changed them."""
        terms = dict(job.terms)
        for (layer, term), change in self.dropped.items():
            if layer == "contract" and held(terms.get(term)) == change.after:
                earlier = [each for each in self.history.jobs.values() if each.id < change.job.id]
                was_own = any(term in each.terms for each in earlier if each.state == "completed")
                terms.pop(term, None)
                if was_own and (accepted := self.values[layer, term]):
                    terms[term] = accepted["value"]
        if terms != job.terms:
            self._job(job).update(terms=terms)
            tracked = {each.attname for each in self.store.model("HistoricalJob")._meta.fields}
            row = {name: v for name, v in self._job(job).values().get().items() if name in tracked}
            self._add_history("HistoricalJob", row, "~")

    def _put_back(self) -> None:
        """Give the page its accepted values, with its open job's work on top."""
        columns: dict[str, Any] = {"has_work": True}
        values = {key: self.values[key] for key in self.dropped}
        for (layer, field), value in values.items():
            if layer == "override":
                self._write_override(field, value)
        if source := {field: v for (layer, field), v in values.items() if layer == "source"}:
            columns |= self._source_with(source)
        pending = {change.field for change, state in self.work if state == "pending"}
        if values and self.page.live_title and not pending & {"title", "name"}:
            columns["title"] = self.page.live_title[:300]
        self.store.rows("Page").filter(pk=self.page.pk).update(**columns)

        last = self.history.jobs[max(self.history.jobs)]
        if values and last.closed_at is None:  # It plans again, and a form that is open is stale.
            self._job(last).update(version=F("version") + 1, planned_under=None)

    def _source_with(self, values: dict[str, Held]) -> dict[str, Any]:
        """Return the page's columns for its source with these values."""
        source, packed = dict(self.history.source), dict(self.page.source)
        for name, each in values.items():
            if each:
                source[name], packed[name] = each["value"], self.store.pack(each["value"])
            elif name in source:
                del source[name], packed[name]
        if source == self.history.source:
            return {}
        return {
            "source": packed,
            "source_digest": digest(source),
            "imported_digest": self.page.source_digest,
            "terms": terms_in(source, definition_of(canonical(self.page.pipeline.definition)))[0],
        }

    def _write_override(self, field: str, columns: Held) -> None:
        stored = self.store.rows("Override").filter(page=self.page.pk, field=field)
        old = stored.values().first()
        if columns and old and all(old[name] == columns[name] for name in OVERRIDE_COLUMNS):
            return
        if columns:
            row = old or {"id": stored.create(page=self.page, field=field, **columns).pk}
            stored.update(**columns)  # Only an update keeps `changed_at`.
            row |= {"page_id": self.page.pk, "field": field, **columns}
        elif old:
            row = old
            stored.delete()
        else:
            return
        kind = "-" if columns is None else "~" if old else "+"
        self._add_history("HistoricalOverride", row, kind)

    def _add_history(self, model: str, row: dict[str, Any], kind: str) -> None:
        signed = {"history_date": timezone.now(), "history_change_reason": REASON}
        self.store.add(model, **row, **signed, history_type=kind)

    def _job(self, job: Row) -> Any:
        return self.store.rows("Job").filter(pk=job.id)


@cache
def definition_of(text: str) -> PipelineDefinition:
    return PipelineDefinition.model_validate(json.loads(text))


def sort_out_work(apps: Any, schema_editor: Any) -> None:
    @cache
    def model(name: str) -> Any:
        return apps.get_model("jobs", name)

    database = schema_editor.connection.alias
    jobs = model("Job").objects.using(database).filter(Q(state="abandoned") | Q(closed_at=None))
    page_ids = sorted({*jobs.values_list("page", flat=True)})
    for start in range(0, len(page_ids), PAGES_AT_ONCE):
        store = Store(model, database, page_ids[start : start + PAGES_AT_ONCE])
        for page in store.pages:
            Sorter(History(store, page)).sort_out()
        store.save()


class Migration(migrations.Migration):
    dependencies = [("jobs", "0006_work")]
    operations = [migrations.RunPython(sort_out_work, migrations.RunPython.noop)]
