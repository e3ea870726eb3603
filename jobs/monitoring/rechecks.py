"""Rechecks the live pages, and the posts of inventories, whose turn has come."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import takewhile

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from jobs.accounts.actors import SYSTEM
from jobs.engine import holds, records, retry
from jobs.engine.locks import lock_page
from jobs.engine.periodic import due_or_claimed, for_each, postpone
from jobs.errors import Refusal
from jobs.models import Attempt, Finding, Outcome, Page, Site, SitePost, SiteStatus, State
from jobs.models.page import LIVE
from jobs.monitoring import findings
from jobs.monitoring.host_throttle import SECONDS_PER_PAGE, HostThrottle, OutOfTime
from jobs.monitoring.inspection import Expected, Fault, Inspection
from jobs.monitoring.withdrawn import recheck_withdrawn
from jobs.pipelines.bound import connector_for, current
from jobs.pipelines.monitor_schema import Monitor
from jobs.publishing import adoption, inventory, schedule
from jobs.sdk import StepError
from jobs.values import Value

SECONDS_PER_SITE = 1
ROWS_PER_SITE = 100
MOST_FAILURES = 5  # In a row, before a site is taken to be down.
NEXT_TRY = timedelta(minutes=10)
AFTER_AN_ERROR = timedelta(hours=6)

Row = Page | SitePost


class Result(StrEnum):
    SOUND = "sound"
    OPENED = "opened"
    FAULTY = "faulty"
    """It has a job already, or cannot have one."""
    PUT_OFF = "put_off"
    UNREACHABLE = "unreachable"


def recheck_due() -> int:
    """Recheck some of what is due on each site. Waiting for a host's turn delays no other pass."""
    now = timezone.now()
    waiting = (rows.filter(check_at__lte=now) for rows in schedule.watched())
    if not any(rows.exists() for rows in waiting):
        return 0
    sites = Site.objects.exclude(name__in=holds.closed()).exclude(status__rest_until__gt=now)
    return sum(_recheck_some(site) for site in sites.order_by("id"))


def drop_findings_of_the_withdrawn() -> int:
    """Drop the findings of pages that are no longer live, and so would never be rechecked."""
    found = Page.objects.filter(pk__in=Finding.objects.values("page"), lease=None)
    return for_each(list(found.exclude(visibility__in=LIVE)[:ROWS_PER_SITE]), _drop_findings)


@transaction.atomic
def _drop_findings(seen: Page) -> bool:
    if not (page := lock_page(seen.pk)).is_live:
        findings.report(page, [])
    return not page.is_live


def hasten_dropped_findings() -> int:
    """Make the pages due whose job was closed over a finding, so that it gets a job of its own."""
    left = Finding.objects.filter(heeded=True, job__closed_at__gt=F("page__checked_at"))
    now, (pages, _) = timezone.now(), schedule.watched()
    waiting = pages.filter(pk__in=left.values("page"), check_error="").exclude(check_at__lte=now)
    return waiting.update(check_at=now)


def under_way() -> Q:
    """Match the pages or posts whose recheck a screen should wait for."""
    return due_or_claimed("check_at", NEXT_TRY)


def due_on(site: Site, by: datetime) -> list[Row]:
    due = (
        rows.filter(site=site, check_at__lte=by).order_by("check_at", "id")
        for rows in schedule.watched()
    )
    return [row for rows in due for row in rows[:ROWS_PER_SITE]]


def recheck_now(site: Site) -> Iterator[Result]:
    """Work off what `schedule.make_due` has made due. A scheduler may take some of it."""
    asked_at, failures = timezone.now(), 0
    while failures < MOST_FAILURES and (rows := due_on(site, asked_at)):
        for row in rows:
            yield (result := recheck(row))
            failures = failures + 1 if result == Result.UNREACHABLE else 0
            if failures == MOST_FAILURES:
                break
    while failures < MOST_FAILURES and recheck_withdrawn(site, math.inf):
        pass


def recheck(row: Row) -> Result:
    if (ours := postpone(row, "check_at", NEXT_TRY)) is None:
        return Result.PUT_OFF
    try:
        return _recheck_page(row) if isinstance(row, Page) else _recheck_post(row)
    except OutOfTime:
        return Result.PUT_OFF
    except StepError as error:
        type(row).objects.filter(pk=row.pk).update(check_error=records.safe(error))
        if error.code != "auth_failed":
            rest = timedelta(seconds=max(retry.clamped(error.retry_after), 60))
            SiteStatus.objects.filter(site=row.site_id).update(rest_until=timezone.now() + rest)
        ours.update(check_at=timezone.now() + NEXT_TRY + AFTER_AN_ERROR)
        return Result.UNREACHABLE


def _recheck_some(site: Site) -> int:
    deadline, results = time.monotonic() + SECONDS_PER_SITE, Counter[Result]()

    def handle(row: Row) -> bool:
        results[recheck(row)] += 1
        return True

    def goes_on(row: Row) -> bool:
        return time.monotonic() < deadline and not results[Result.UNREACHABLE]

    return for_each(takewhile(goes_on, due_on(site, timezone.now())), handle)


def _recheck_page(seen: Page) -> Result:
    pipeline, job = current(seen.pipeline), seen.jobs.newest()
    settling = timezone.now() - timedelta(seconds=pipeline.site.settle_seconds)
    if not _is_at_rest(seen) or (seen.modified_at and seen.modified_at > settling):
        return Result.PUT_OFF
    expected = Expected.of_page(seen, _review_date(seen))
    faults = _inspect(seen, pipeline.definition.monitor, expected)
    with transaction.atomic():
        page = lock_page(seen.pk)
        if not _is_at_rest(seen) or page.jobs.newest() != job:
            return Result.PUT_OFF  # What was seen may be out of date.
        schedule.note_rechecked(page, expected.review_by, daily=job.watched_until is not None)
        return _reported(page, faults)


def _review_date(page: Page) -> Value:
    """Return the page's review date as it last got past the gates.

    A date that a reviewer turned down puts nothing off.
    """
    passed = Attempt.objects.filter(job__page=page, outcome=Outcome.SUCCEEDED)
    through = Q(job__state=State.COMPLETED) | Q(
        Exists(passed.filter(step="verify", job=OuterRef("job"), pk__gt=OuterRef("pk")))
    )
    checked = (
        passed.filter(through, step="preflight").order_by("id").values_list("input", flat=True)
    )
    return (checked.last() or {}).get("review_by")


def _is_at_rest(seen: Page) -> bool:
    same = Page.objects.filter(pk=seen.pk, live_revision=seen.live_revision, url=seen.url)
    at_rest = same.filter(visibility__in=LIVE, lease=None, intent=None, hide_at=None)
    being_mended = seen.links.filter(due_at__isnull=False, error="", page__pipeline__held_at=None)
    return at_rest.exists() and not being_mended.exists()


def _recheck_post(row: SitePost) -> Result:
    pipeline, same = schedule.pipeline_for_posts(row.site_id), SitePost.objects.filter(pk=row.pk)
    rules = schedule.rules_of(pipeline)
    faults = _inspect(row, rules, Expected.of_post(inventory.post_of(row)))
    same.update(check_at=schedule.next_recheck(rules), check_error="")
    if not faults:
        return Result.SOUND
    try:
        with transaction.atomic():
            page = adoption.adopt_for_a_job(SYSTEM, row)
            if page is None:
                return Result.PUT_OFF
            schedule.note_rechecked(page, None)
            return _reported(page, faults)
    except Refusal as refusal:
        same.update(check_error=f"{faults[0].message} {refusal}")
        return Result.FAULTY


def _inspect(row: Row, rules: Monitor, expected: Expected) -> list[Fault]:
    site = Site.objects.select_related("status").get(pk=row.site_id)
    throttle = HostThrottle(rules.per_minute, time.monotonic() + SECONDS_PER_PAGE)
    connector = connector_for(site.name, site.definition)
    return Inspection(connector, rules, throttle, site.status.recheck_asked_at).run(expected)


def _reported(page: Page, faults: list[Fault]) -> Result:
    if findings.report(page, faults):
        return Result.OPENED
    return Result.FAULTY if findings.unquieted(page, faults) else Result.SOUND
