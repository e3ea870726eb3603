"""What Mendery exports for spreadsheets."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from django.db.models import QuerySet

from jobs.errors import Refusal
from jobs.models import Batch, Event, Failure, Job, Override, Site
from jobs.models.blob import unpack
from jobs.models.job import JobQuerySet
from jobs.publishing.redirects import old_to_new
from jobs.values import Value, as_text
from repair.batches.report import heading_of
from repair.queries.audit import with_failures
from repair.queries.paging import in_chunks

COLUMNS = [
    *("event", "at", "actor", "action", "job", "subject", "reason", "field", "old", "new"),
    *("step", "code", "problem"),
]
# Spreadsheets skip leading space, and some read the full-width signs as their ASCII twins.
FORMULA = re.compile(r"[\s\x00-\x1f]*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r']")


def as_cell(value: Value) -> str:
    """Return a value as a cell that cannot pass for a formula.

    A leading apostrophe keeps it text. Text that has one gets a second, so none is ambiguous.
    """
    text = as_text(value)
    return f"'{text}" if FORMULA.match(text) else text


def audit_csv(events: QuerySet[Event]) -> Iterator[str]:
    """Yield the audit log as CSV: one line for each changed field, newest first."""
    yield _header(COLUMNS)
    for event, failure in with_failures(in_chunks(events, "-id")):
        subject = event.job.page.title if event.job else event.subject
        start = [event.pk, event.at.isoformat(), event.actor, event.action, event.job_id, subject]
        for change in event.changes or [{}]:
            changed = map(change.get, ("field", "old", "new"))
            yield _line([*start, event.reason, *changed, *_cells_of(failure)])


def batch_csv(batch: Batch) -> Iterator[str]:
    yield _header(["job", "key", "title", "status", "why", "note", "path"])
    for item in in_chunks(batch.items.select_related("job__page").defer("job__page__source")):
        page, status = item.job.page, heading_of(item.result, item.forecast)
        yield _line([item.job_id, page.key, item.name, status, item.why, item.note, item.path])


def corrections_csv(overrides: QuerySet[Override]) -> Iterator[str]:
    """Yield the standing corrections, for whoever can mend the source."""
    yield _header(
        [
            "pipeline",
            "key",
            "title",
            "field",
            "ours",
            "source",
            "disagreement",
            "author",
            "at",
            "reason",
        ]
    )
    for each in in_chunks(overrides.select_related("page__pipeline")):
        page, differs = each.page, "yes" if each.is_disputed else ""
        theirs = each.theirs if each.is_disputed else unpack(page.source)[0].get(each.field)
        start = [page.pipeline.name, page.key, page.title, each.field, each.value, theirs, differs]
        yield _line([*start, each.author, each.changed_at.isoformat(), each.reason])


def redirects_csv(site: Site) -> Iterator[str]:
    """Yield a site's redirects as CSV, with no byte order mark: it is for servers and plugins."""
    yield _line(["old", "new"])
    yield from map(_line, old_to_new(site))


def failing_rows(jobs: JobQuerySet) -> tuple[str, Callable[[], Iterator[Job]]]:
    """Return a name for the failing rows' spreadsheet, and their jobs.

    They must be of one pipeline, as an import is.
    """
    stuck = jobs.in_repair().filter(page__site__in=Site.objects.taking_pages())
    names = sorted(stuck.values_list("pipeline__name", flat=True).distinct())
    if len(names) != 1:
        several = f"Choose one pipeline first: {', '.join(names)}."
        raise Refusal(several if names else "None of these jobs has a failing row.")
    return f"{names[0]}-failing.xlsx", partial(in_chunks, stuck.select_related("page", "failure"))


def _cells_of(failure: Failure | None) -> list[str]:
    if failure is None:
        return ["", "", ""]
    return [failure.step, failure.code, "\n".join(p["message"] for p in failure.problems)]


def _header(columns: Iterable[str]) -> str:
    return "\ufeff" + _line(columns)  # Without the mark, Excel reads UTF-8 as Windows-1252.


def _line(values: Iterable[Value]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(as_cell, values))
    return line.getvalue()
