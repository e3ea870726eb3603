from dataclasses import dataclass, field
from datetime import date
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from django.db import transaction
from django.db.models import OuterRef, Subquery
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.db.sqlite_yield import yield_to_other_writers
from jobs.errors import Refusal
from jobs.files import safe_name
from jobs.intake.importer import ROWS_PER_TRANSACTION
from jobs.intake.search_console import Figures, read_export
from jobs.models import Action, Event, Job, Measurement, Page, Site
from jobs.publishing import targets

MOST_NOTES = 20


@dataclass
class Measured:
    rows: int
    pages: int
    skipped: int
    until: str
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return (
            f"{self.rows:,} rows gave figures for {self.pages:,} pages, up to {self.until}. "
            f"{self.skipped:,} skipped."
        )


def import_measurements(
    actor: Actor, site: Site, path: Path, *, until: date | None = None
) -> Measured:
    """Import a Search Console export.

    Figures for the same last day replace the earlier ones, so an import can be repeated.
    """
    actor.require(Ability.MANAGE)
    export, today = read_export(path), timezone.now().date()
    until = until or max(export.days, default=today)
    if until > today:
        raise Refusal(f"{until} is in the future.", field="until")
    since = export.days[0] if export.days and export.days[0] <= until else None
    found, notes = _by_address(site, export.rows)
    notes = export.unread + notes
    if not found:
        raise Refusal(
            f"{path.name} names no page of {site.base_url}. {' '.join(notes[:1])}".strip()
        )
    measurements = (_summed(site, *target, rows, since, until) for target, rows in found.items())
    while chunk := list(islice(measurements, ROWS_PER_TRANSACTION)):
        _store(chunk)
        yield_to_other_writers()
    rows = len(export.rows) + len(export.unread)
    result = Measured(
        rows, len(found), len(notes), str(until), [*export.warnings, *notes[:MOST_NOTES]]
    )
    Event.log(Action.MEASURED, actor, subject=f"site {site}", reason=f"{path.name}: {result}")
    return result


def import_sent_measurements(
    actor: Actor, site: Site, *, name: str, data: bytes, until: date | None = None
) -> Measured:
    with TemporaryDirectory(prefix="mendery-") as folder:
        (path := Path(folder, safe_name(name))).write_bytes(data)
        return import_measurements(actor, site, path, until=until)


Target = tuple[str, int | None]


def _by_address(site: Site, rows: list[Figures]) -> tuple[dict[Target, list[Figures]], list[str]]:
    found: dict[Target, list[Figures]] = {}
    notes = []
    for row in dict.fromkeys(rows):
        held = targets.at_address(site, row.url)
        if held is None or not held.url:
            notes.append(f"{row.url[:200]} is not a page of {site}.")
        else:
            target = held.url, held.pk if isinstance(held, Page) else None
            found.setdefault(target, []).append(row)
    return found, notes


def _summed(
    site: Site, url: str, page_id: int | None, rows: list[Figures], since: date | None, until: date
) -> Measurement:
    """Sum a page's rows into one measurement.

    Its old addresses add to it. A link to one of its sections is shown together with the page's own
    result, so it adds only clicks.
    """
    shown = [row for row in rows if "#" not in row.url] or rows
    placed = [(row.position, row.impressions or 1) for row in shown if row.position]
    weight = sum(times for _, times in placed)
    return Measurement(
        site=site,
        url=url,
        page_id=page_id,
        since=since,
        until=until,
        clicks=sum(row.clicks for row in rows),
        impressions=sum(row.impressions for row in shown),
        position=round(sum(at * times for at, times in placed) / weight, 2) if weight else None,
    )


@transaction.atomic
def _store(measurements: list[Measurement]) -> None:
    ids = [each.page_id for each in measurements if each.page_id]
    pages = Page.objects.filter(pk__in=ids)
    list(pages.select_for_update(no_key=True).order_by("id").values_list("id"))
    Measurement.objects.bulk_create(
        measurements,
        update_conflicts=True,
        unique_fields=["site", "url", "until"],
        update_fields=["page", "since", "clicks", "impressions", "position"],
    )
    latest = Measurement.objects.filter(page=OuterRef("pk")).order_by("-until", "-id")
    pages.update(impressions=Subquery(latest.values("impressions")[:1]))
    Job.objects.open().filter(page__in=ids).update(priority_at=timezone.now())
