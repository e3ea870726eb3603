"""Decides when a live page, or a post of an inventory, is next rechecked."""

from datetime import UTC, date, datetime, time, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from jobs.models import Page, Pipeline, Site, SitePost, SiteStatus, Visibility
from jobs.models.page import LIVE
from jobs.pipelines.bound import current
from jobs.pipelines.monitor_schema import Monitor

FIRST_AFTER = timedelta(days=1)


def watched() -> tuple[QuerySet[Page], QuerySet[SitePost]]:
    posts = SitePost.objects.filter(public=True).exclude(url="")
    return Page.objects.filter(visibility__in=LIVE, pipeline__removed=False), posts


def rules_of(pipeline: Pipeline | None) -> Monitor:
    return current(pipeline).definition.monitor if pipeline else Monitor()


def pipeline_for_posts(site_id: int) -> Pipeline | None:
    """Return the pipeline for a site's posts.

    It is the one that asks for them, or else the oldest that would leave their text as it is.
    """
    pipelines = Pipeline.objects.filter(site=site_id, removed=False, is_task=False).order_by("id")
    able = [each for each in pipelines if not current(each).definition.writes_text]
    return max(able, key=lambda each: rules_of(each).inventory, default=None)


def first_recheck(pipeline: Pipeline | None) -> datetime | None:
    return timezone.now() + FIRST_AFTER if rules_of(pipeline).every_days else None


def next_recheck(rules: Monitor) -> datetime | None:
    return timezone.now() + timedelta(days=rules.every_days) if rules.every_days else None


def note_rechecked(page: Page, review_by: date | None, *, daily: bool = False) -> None:
    now = timezone.now()
    page.checked_at, page.check_error = now, ""
    page.check_at = now + FIRST_AFTER if daily else next_recheck(rules_of(page.pipeline))
    if page.check_at and review_by and now.date() <= review_by < page.check_at.date():
        page.check_at = datetime.combine(review_by + timedelta(days=1), time.min, UTC)
    page.save(update_fields=["checked_at", "check_error", "check_at"])


def start_over(pipeline: Pipeline) -> None:
    """Schedule a pipeline's rechecks afresh, after its `every_days` has changed."""
    pages, posts = watched()
    pages.filter(pipeline=pipeline).update(check_at=first_recheck(pipeline))
    for_posts = pipeline_for_posts(pipeline.site_id)
    posts.filter(site=pipeline.site_id).update(check_at=first_recheck(for_posts))


def make_due(site: Site, page: Page | None = None) -> int:
    """Make all of a site, or one page of it, due for a recheck. Links are opened afresh too."""
    now, (pages, posts) = timezone.now(), watched()
    SiteStatus.objects.filter(site=site).update(recheck_asked_at=now, rest_until=None)
    if page:  # Ahead of the rest of its site.
        return pages.filter(pk=page.pk).update(check_at=page.created_at)
    site.pages.filter(visibility=Visibility.WITHDRAWN).update(check_at=now)
    return sum(rows.filter(site=site).update(check_at=now) for rows in (pages, posts))
