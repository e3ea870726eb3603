"""Reads what happened to a row, field by field, for the admin's History pages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Model, QuerySet

from jobs.accounts.actors import SYSTEM
from jobs.content.diffs import Piece, difference
from jobs.engine.tracking import readable
from jobs.models import Event, Job, Override, Page
from jobs.models.event import Change, changes_between
from jobs.values import Fields, Value, flattened, is_blank

# A change late in a long template must not be cut off, as it may be in a timeline.
LONGEST_PASSAGE = 20_000


@dataclass(frozen=True)
class Entry:
    at: datetime
    author: str
    what: str
    reason: str
    changes: Sequence[Change]

    @property
    def differences(self) -> list[tuple[str, list[Piece]]]:
        """Compare each field word by word. It is slow, so only the entries on show do it."""
        return [
            (change["field"], difference(change["old"], change["new"], longest=LONGEST_PASSAGE))
            for change in self.changes
            if not (is_blank(change["old"]) and is_blank(change["new"]))
        ]


def history_of(row: Model) -> list[Entry]:
    """List a row's changes, newest first: from its history table, or else from the audit log."""
    entries: Iterable[Entry]
    if isinstance(row, Job):
        entries = [*_of_tracked(row, readable), *_of_overrides(_overrides_made_in(row))]
    elif isinstance(row, Page):
        entries = _of_overrides(Override.history.filter(page=row))
    elif isinstance(row, Override):
        entries = _of_overrides(Override.history.filter(page=row.page_id, field=row.field))
    elif hasattr(row, "history"):
        entries = _of_tracked(row, _by_dotted_key)
    else:
        entries = map(entry_of, events_about(row).order_by("id"))
    return sorted(entries, key=lambda entry: entry.at)[::-1]


def events_about(row: Model) -> QuerySet[Event]:
    if isinstance(row, Job):
        return row.events.all()
    return Event.objects.filter(automatic=False, subject=f"{row._meta.model_name} {row}")


def entry_of(event: Event) -> Entry:
    return Entry(event.at, event.actor, event.get_action_display(), event.reason, event.changes)


def _of_tracked(row: Any, values_of: Callable[[Any], Fields]) -> Iterator[Entry]:
    related = [field.name for field in row.history.model.tracked_fields if field.is_relation]
    records = row.history.select_related("history_user", *related).order_by("history_id")
    events = list(events_about(row).filter(user=None).order_by("id"))
    before: Fields = {}
    for record in records:
        verb = "created" if record.history_type == "+" else "changed"
        what = f"{verb} the {row._meta.model_name}"
        now = values_of(record)
        yield _entry(record, what, changes_between(before, now), events)
        before = now


def _by_dotted_key(record: Any) -> Fields:
    """Name a definition's values as a pipeline file does, without the column that holds them."""
    values: dict[str, Value] = {}
    for field in record.tracked_fields:
        value = getattr(record, field.name)
        if isinstance(value, dict):
            values |= flattened(value)
        elif not field.primary_key:
            values[field.name] = str(value) if isinstance(value, Model) else value
    return values


def _overrides_made_in(job: Job) -> QuerySet[Any]:
    """Find them by time, since an override belongs to the page and outlives the job."""
    records: QuerySet[Any] = Override.history.filter(
        page=job.page_id, history_date__gte=job.created_at
    )
    following = job.page.jobs.filter(pk__gt=job.pk).order_by("id").first()
    return records.filter(history_date__lt=following.created_at) if following else records


def _of_overrides(records: QuerySet[Any]) -> Iterator[Entry]:
    found = list(records.select_related("history_user").order_by("history_id"))
    if not found:
        return
    page_id, first = found[0].page_id, found[0].history_id
    earlier = Override.history.filter(page=page_id, history_id__lt=first).order_by("history_id")
    last_values = dict(earlier.values_list("id", "value"))
    events = list(Event.objects.filter(job__page=page_id, user=None).order_by("id"))
    for record in found:
        old, new = last_values.get(record.id, record.replaced), record.value
        what = "changed an override" if record.id in last_values else "made an override"
        if record.history_type == "-":
            old, new, what = record.value, record.replaced, "dropped an override"
        last_values[record.id] = record.value
        change = Change(field=record.field.removeprefix("_"), old=old, new=new)
        yield _entry(record, what, [change], events)


def _entry(record: Any, what: str, changes: Sequence[Change], events: Sequence[Event]) -> Entry:
    """Make an entry. With no user, only the event written next knows who it was."""
    reason = record.history_change_reason or ""
    author = record.history_user or next(
        (
            event.actor
            for event in events
            if event.at >= record.history_date and event.reason.startswith(reason.rstrip("."))
        ),
        SYSTEM.name,
    )
    return Entry(record.history_date, str(author), what, reason, changes)
