"""Checks Mendery's promises against what the database and the static sites hold now.

Each function yields a sentence for each breach. Work that is under way is not one.
"""

from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import islice

from django.db import connection
from django.db.models import Exists, F, Model, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from jobs.db.evidence import missing_triggers
from jobs.models import (
    Attempt,
    Job,
    Lease,
    Outcome,
    Override,
    Page,
    Reservation,
    Revision,
    Site,
    SitemapChange,
    State,
    Visibility,
)
from jobs.models.counts import COUNTS
from jobs.models.page import LIVE
from jobs.monitoring.withdrawn import is_still_shown
from jobs.pipelines.bound import connector_for
from jobs.publishing import links, page_files, reservations, sitemaps, targets
from jobs.publishing.revisions import document_of
from jobs.sdk import Connector
from jobs.web.own import file_at

RESCUE_OVERDUE = timedelta(minutes=1)
MOST_NAMED = 10
IN_THE_WAY, UNACCOUNTED = "lie where another page belongs", "no page accounts for"


def named_rows(rows: QuerySet[Model], what: str) -> Iterator[str]:
    if ids := list(rows.values_list("pk", flat=True)[: MOST_NAMED + 1]):
        named = ", ".join(map(str, ids[:MOST_NAMED])) + (" and more" if ids[MOST_NAMED:] else "")
        yield f"{what}, by id: {named}."


def no_job_is_lost() -> Iterator[str]:
    yield from named_rows(
        Job.objects.filter(state=State.RUNNING, lease=None), "Running jobs with no lease"
    )
    overdue = Lease.objects.filter(expires_at__lt=Now() - RESCUE_OVERDUE)
    yield from named_rows(
        Job.objects.filter(lease__in=overdue), "Jobs that no scheduler has rescued"
    )
    yield from named_rows(Page.objects.filter(jobs=None), "Pages that never had a job")
    orphans = Attempt.objects.filter(finished_at=None, job__lease=None)
    yield from named_rows(orphans, "Open attempts that no worker holds")


def evidence_is_whole() -> Iterator[str]:
    if missing := [name for _, name, _ in missing_triggers()]:
        yield f"Triggers are missing: {', '.join(missing)}. Run: mendery migrate"
    unexplained = Attempt.objects.filter(outcome=Outcome.FAILED, failure=None)
    yield from named_rows(unexplained, "Failed attempts with no failure")
    unsigned = Override.objects.filter(
        Q(author="") | Q(reason="") | ~Exists(Override.history.filter(id=OuterRef("pk")))
    )
    yield from named_rows(unsigned, "Overrides with no author, reason or history")


def counts_are_exact() -> Iterator[str]:
    with connection.cursor() as cursor:
        for counts in COUNTS:
            cursor.execute(counts.mistakes)
            if cursor.fetchone():
                yield f"The counts in lists differ from the {counts.number}. Run: mendery migrate"


def live_pages_passed_their_checks() -> Iterator[str]:
    live = Page.objects.filter(visibility__in=LIVE)
    revision = Revision.objects.filter(page=OuterRef("pk"), number=OuterRef("live_revision"))
    yield from named_rows(live.exclude(Exists(revision)), "Live pages with no checked revision")
    path = reservations.held().filter(
        page=OuterRef("pk"), kind=Reservation.Kind.PATH, status=Reservation.Status.LIVE
    )
    yield from named_rows(live.exclude(Exists(path)), "Live pages that do not hold their path")


def sites_hold_what_is_live() -> Iterator[str]:
    for site, connector in _static_sites():
        in_doubt = Q(needs_recheck=True) | Q(shown_wrongly=True) | Q(changed_there=True)
        settled = site.pages.filter(~in_doubt, visibility__in=LIVE, intent=None)
        live = Revision.objects.filter(page__in=settled, number=F("page__live_revision"))
        differing = [
            revision.page_id
            for revision in live.select_related("page").iterator()
            if (held := connector.look_up(document_of(revision.page, revision)))
            and held.revision != revision.number
            # It may have been published again since this loop read it.
            and live.filter(pk=revision.pk).exists()
        ]
        what = f"Pages whose file on {site} is missing or was changed"
        yield from named_rows(Page.objects.filter(pk__in=differing[: MOST_NAMED + 1]), what)


def files_belong_to_their_pages() -> Iterator[str]:
    for site, connector in _static_sites():
        # A page that is written while this reads is astray in only one of the two readings.
        astray = set(_files_astray(site, connector))
        astray = astray and astray & set(_files_astray(site, connector))
        for what in (IN_THE_WAY, UNACCOUNTED):
            if paths := sorted(path for kind, path in astray if kind == what):
                yield f"Files on {site} that {what}: {', '.join(paths[:MOST_NAMED])}."


def _files_astray(site: Site, connector: Connector) -> Iterator[tuple[str, str]]:
    """Yield what is wrong with each file that a page has where it should not, and its path."""
    folder, found = connector.folder, connector.survey()
    assert folder
    settled = site.pages.filter(intent=None, needs_recheck=False, changed_there=False)
    for page in settled.defer("source").iterator():
        for path in (each for each in found.get(str(page.uuid), ()) if each != page.path):
            if (file := file_at(folder, path)) is None:
                continue
            holder = targets.holder_of(site.pk, path)
            # A redirect at a path that it has just given up goes with its next write.
            known = [*page_files.held_paths(page), *page_files.rendered_paths(page)]
            if holder and holder != page and holder.is_live and holder.path == path:
                yield IN_THE_WAY, path
            elif not (page.is_live and page_files.any_leads_to(folder, known, file)):
                yield UNACCOUNTED, path


def withdrawn_pages_are_gone() -> Iterator[str]:
    static = dict(_static_sites())
    for site in Site.objects.order_by("name"):
        down = site.pages.filter(visibility=Visibility.WITHDRAWN, hide_at=None, intent=None)
        shown = down.filter(shown_wrongly=True, changed_there=False)
        if site in static:
            pages = down.filter(changed_there=False).iterator()
            ids = (page.pk for page in pages if is_still_shown(page, static[site]))
            shown = down.filter(pk__in=list(islice(ids, MOST_NAMED + 1)))
        yield from named_rows(shown, f"Withdrawn pages that {site} still shows")


def links_name_only_live_pages() -> Iterator[str]:
    stuck = links.dead().filter(Q(due_at=None) | ~Q(error="")).exclude(links.INHERITED)
    pages = Page.objects.filter(pk__in=stuck.values("page"), visibility__in=LIVE)
    yield from named_rows(
        pages.order_by("id"), "Pages whose related links name a page that is not live"
    )


def sitemaps_name_only_live_pages() -> Iterator[str]:
    for site, connector in _static_sites():
        # A page that is published or moved between two of these readings is in only one of them.
        extra, absent = _sitemap_differences(site, connector)
        if extra or absent:
            extra_again, absent_again = _sitemap_differences(site, connector)
            extra, absent = extra & extra_again, absent & absent_again
        for urls, what in [(extra, "names pages that are not live"), (absent, "lacks live pages")]:
            if urls:
                yield f"The sitemap of {site} {what}: {', '.join(sorted(urls)[:MOST_NAMED])}"


def _sitemap_differences(site: Site, connector: Connector) -> tuple[set[str], set[str]]:
    assert connector.folder
    listed = set(sitemaps.listed(site.pk).values_list("url", flat=True))
    pending = SitemapChange.objects.filter(site=site).exists()
    on_disk = set(sitemaps.urls_on_disk(connector.folder))
    leaving = set(
        site.pages.filter(Q(intent__leaving=True) | Q(hide_at__isnull=False)).values_list(
            "url", flat=True
        )
    )
    return on_disk - listed - leaving, set() if pending else listed - on_disk


def _static_sites() -> Iterator[tuple[Site, Connector]]:
    for site in Site.objects.filter(status__compare_from=None).order_by("name"):
        if (connector := connector_for(site.name, site.definition)).folder:
            yield site, connector


PROMISES: dict[str, Callable[[], Iterator[str]]] = {
    "No job is lost": no_job_is_lost,
    "Evidence is whole": evidence_is_whole,
    "Counts are exact": counts_are_exact,
    "Live pages passed their checks": live_pages_passed_their_checks,
    "Static sites hold what is live": sites_hold_what_is_live,
    "Files belong to their pages": files_belong_to_their_pages,
    "Withdrawn pages are gone": withdrawn_pages_are_gone,
    "Related links follow their pages": links_name_only_live_pages,
    "Sitemaps name only live pages": sitemaps_name_only_live_pages,
}
