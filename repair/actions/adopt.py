"""Makes pages of the posts that a site already holds. Nothing is written to the site."""

import time
from collections.abc import Collection
from itertools import takewhile

from django.db import transaction
from django.db.models import QuerySet

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.db.searching import holding
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.errors import Refusal
from jobs.models import Pipeline, SitePost
from jobs.pipelines.bound import current
from jobs.publishing import adoption
from jobs.values import clean_text
from repair.actions.base import checked_reason
from repair.actions.import_pages import check_has_pages

SECONDS_PER_PASS = 1


def adopt_posts(
    actor: Actor,
    pipeline: Pipeline,
    *,
    reason: str,
    posts: Collection[str] | None = None,
    q: str = "",
) -> int:
    """Adopt the posts with these CMS ids, or else all public ones whose title or URL holds `q`.

    The first are adopted at once and the rest by the scheduler. Returns how many there are.
    """
    actor.require(Ability.MANAGE)
    if actor.user is None:
        raise Refusal("Posts are adopted in a person's name.")
    reason = checked_reason(reason)
    check_has_pages(pipeline)
    if current(pipeline).definition.writes_text:
        raise Refusal(
            f"{pipeline} would rewrite them. Choose a pipeline with no templates and no drafting."
        )
    chosen = matching(pipeline.site.posts.filter(public=True), q)
    if posts is not None:
        chosen = chosen.filter(remote_id__in=map(clean_text, posts))
        for unknown in sorted(set(posts) - set(chosen.values_list("remote_id", flat=True))):
            raise Refusal(f"The inventory of {pipeline.site} has no public post {unknown}.")
    count = chosen.update(
        adopt_into=pipeline, adopt_by=actor.user, adopt_reason=reason, adopt_error=""
    )
    if not count:
        raise Refusal(f"The inventory of {pipeline.site} has no public post to adopt.")
    adopt_marked_posts()
    return count


def matching(posts: QuerySet[SitePost], q: str) -> QuerySet[SitePost]:
    for word in clean_text(q).split():
        posts = posts.filter(holding("title", word) | holding("url", word))
    return posts


def adopt_marked_posts() -> int:
    deadline = time.monotonic() + SECONDS_PER_PASS
    marked = SitePost.objects.filter(adopt_into__isnull=False).order_by("id")
    rows = list(marked.defer("post")[:ROWS_PER_PASS])
    return for_each(takewhile(lambda _: time.monotonic() < deadline, rows), _adopt_or_say_why)


def _adopt_or_say_why(row: SitePost) -> bool:
    assert row.adopt_by
    assert row.adopt_into
    actor = Actor.of(row.adopt_by)
    try:
        actor.require(Ability.MANAGE)
        with transaction.atomic():
            adoption.adopt(actor, row, row.adopt_into, row.adopt_reason)
    except Refusal as refusal:
        SitePost.objects.filter(pk=row.pk).update(adopt_into=None, adopt_error=str(refusal))
    return True
