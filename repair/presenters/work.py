"""Shows the work that is not accepted: what is set aside, and what abandoning would drop."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from jobs.content.diffs import Piece, difference
from jobs.engine import work
from jobs.models import Action, Event, Job, Page, Work
from jobs.pipelines.bound import current
from jobs.planning.work import noticeable, was_ever_accepted
from repair.forms.contract_labels import LABELS

MOST_JOBS = 10
LONGEST_PASSAGE = 600


@dataclass(frozen=True)
class Line:
    change: Work
    label: str
    pieces: list[Piece]


@dataclass(frozen=True)
class SetAside:
    job: Job
    closed_by: Event | None
    lines: list[Line]


def set_aside_on(page: Page, *, only: Job | None = None) -> list[SetAside]:
    """Return what each of the page's closed jobs has set aside, the latest first."""
    rows = (only or page).work.set_aside().select_related("job").order_by("-job", "id")
    groups = [(job, _lines(page, changes)) for job, changes in groupby(rows, lambda c: c.job)]
    closings = (Action.ABANDONED, Action.REJECTED, Action.COMPLETED)
    return [
        SetAside(job, job.events.filter(action__in=closings).last(), lines)
        for job, lines in groups[:MOST_JOBS]
        if lines
    ]


def work_context(job: Job) -> dict[str, Any]:
    """Give an open job what its page has set aside, and a closed one what it set aside itself."""
    if not job.is_open:
        return {"set_aside": set_aside_on(job.page, only=job)}
    pending = work.pending_in(job) if job.page.has_work and was_ever_accepted(job.page) else []
    imported = (each for each in pending if each.layer == Work.Layer.SOURCE)
    return {"set_aside": set_aside_on(job.page), "would_drop": _lines(job.page, imported)}


def _lines(page: Page, changes: Iterable[Work]) -> list[Line]:
    return [
        Line(
            each,
            LABELS[each.field]
            if each.layer == Work.Layer.CONTRACT
            else current(page.pipeline).definition.label_of(each.field),
            difference(each.old, each.new, longest=LONGEST_PASSAGE),
        )
        for each in noticeable(changes)
    ]
