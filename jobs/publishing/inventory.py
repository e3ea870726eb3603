"""Keeps an inventory of what a site holds besides our pages.

A pass reads it, a request at a time.
"""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from jobs.content.paths import path_key
from jobs.engine import holds, records
from jobs.engine.periodic import for_each, postpone
from jobs.models import Failure, Page, Site, SitePost, SiteStatus
from jobs.models.blob import pack, unpack
from jobs.pipelines.bound import connector_for
from jobs.publishing import links, schedule
from jobs.sdk import Post, PostStatus, StepError
from jobs.values import as_clean_texts

READ_EVERY = timedelta(hours=24)
NEXT_TRY = timedelta(minutes=5)
REFRESHED = ["title", "path_key", "url", "public", "post", "seen_in_round"]


def read_inventories() -> int:
    due = SiteStatus.objects.filter(inventory_due_at__lte=timezone.now())
    return for_each(
        list(due.exclude(site__name__in=holds.closed()).select_related("site")), read_some
    )


def read_some(status: SiteStatus) -> bool:
    """Read the next posts of a site's inventory, and say whether it got any further."""
    if (ours := postpone(status, "inventory_due_at", NEXT_TRY)) is None:
        return False
    row, site = SiteStatus.objects.filter(pk=status.pk), status.site
    try:
        posts, cursor = connector_for(site.name, site.definition).list_posts(
            status.inventory_cursor
        )
    except StepError as error:
        ours.update(inventory_error=records.safe(error))
        return False
    with transaction.atomic():
        now = timezone.now()
        if not ours.update(inventory_cursor=cursor, inventory_error="", inventory_due_at=now):
            return False
        _store(site, posts, status.inventory_round)
        if not cursor:
            site.posts.filter(seen_in_round__lt=status.inventory_round).delete()
            links.doubt_those_to_posts(site.pk)
            row.update(
                inventory_read_at=now,
                inventory_due_at=now + READ_EVERY,
                inventory_round=status.inventory_round + 1,
            )
    return True


def read_again(site: Site) -> None:
    """Have the site's inventory read from the start, if its connector has one."""
    has_inventory = connector_for(site.name, site.definition).has_inventory
    status = SiteStatus.objects.get_or_create(site=site)[0]
    SiteStatus.objects.filter(site=site).update(
        inventory_due_at=timezone.now() if has_inventory else None,
        inventory_cursor="",
        inventory_error="",
        inventory_round=status.inventory_round + 1,
    )


def post_at(page: Page, path: str) -> Post | None:
    """Return someone else's post, if any, at a path that the page wants."""
    others = SitePost.objects.filter(site=page.site_id, path_key=path_key(path))
    found = others.exclude(remote_id=page.remote_id).order_by("-public", "id").first()
    return post_of(found) if found else None


def was_shown(page: Page) -> bool:
    """Say whether the page's open job has just stopped on a post, and someone has run it again.

    The inventory may be a day old, so the job goes on, to ask the site itself before it writes.
    """
    last = Failure.objects.filter(job__page=page, job__closed_at=None).order_by("id").last()
    return last is not None and last.code == "cms_conflict"


def post_of(row: SitePost) -> Post:
    return Post(**unpack(row.post)[0])


def _store(site: Site, posts: Sequence[Post], seen_in_round: int) -> None:
    pages = site.pages.filter(remote_id__in=[post.remote_id for post in posts])
    marked = site.pages.filter(uuid__in=[post.page_id for post in posts if post.page_id])
    known = set(pages.values_list("remote_id", flat=True))
    # A page that has no id yet may have a post all the same, whose reply was lost.
    unconfirmed = set(map(str, marked.filter(remote_id="").values_list("uuid", flat=True)))
    others = [p for p in posts if p.remote_id not in known and p.page_id not in unconfirmed]
    texts = [as_clean_texts(asdict(post)) for post in others]
    check_at = schedule.first_recheck(schedule.pipeline_for_posts(site.pk))
    rows = [
        SitePost(
            site=site,
            remote_id=text["remote_id"],
            title=text["title"],
            path_key=path_key(text["path"]),
            url=text["url"],
            public=text["status"] == PostStatus.PUBLIC,
            post=packed,
            seen_in_round=seen_in_round,
            check_at=check_at,
        )
        for text, packed in zip(texts, pack(*texts), strict=True)
    ]
    SitePost.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["site", "remote_id"], update_fields=REFRESHED
    )
