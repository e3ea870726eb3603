"""Reads a growing table once through, although PostgreSQL commits its ids out of order."""

from datetime import timedelta

from django.db.models import Count, Max, Model, QuerySet
from django.utils import timezone

from jobs.models import Bookmark

# A transaction ends long before this, so a gap that has lasted was rolled back.
GAP_CLOSES_WITHIN = timedelta(minutes=2)


def locked(name: str) -> Bookmark:
    return Bookmark.objects.select_for_update().get_or_create(name=name)[0]


def position_of(name: str) -> Bookmark:
    return Bookmark.objects.filter(name=name).first() or Bookmark(name=name)


def safe_end(bookmark: Bookmark, rows: QuerySet[Model], most: int) -> int:
    """Return the last id up to which no row can still appear. The caller saves the bookmark."""
    ahead = rows.filter(pk__gt=bookmark.position).order_by("pk")[:most]
    seen, now = ahead.aggregate(count=Count("pk"), last=Max("pk")), timezone.now()
    last: int = seen["last"] or bookmark.position
    if last - bookmark.position == seen["count"]:
        bookmark.horizon_at = None
        return last
    if bookmark.horizon_at is None or bookmark.horizon <= bookmark.position:
        bookmark.horizon = rows.aggregate(last=Max("pk"))["last"]
        bookmark.horizon_at = now
    waited = now - bookmark.horizon_at >= GAP_CLOSES_WITHIN
    return min(last, bookmark.horizon) if waited else bookmark.position
