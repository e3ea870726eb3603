"""Mends the related links of live pages, in a pass: each follows its page, or goes with it.

It adds no link, so nothing goes live that the page's checks and gates have not seen.
"""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from jobs.content.rendering import relinked
from jobs.engine import holds, records
from jobs.engine.locks import lock_page
from jobs.engine.periodic import ROWS_PER_PASS
from jobs.models import Page, PageLink
from jobs.models.page import LIVE
from jobs.pipelines.bound import current
from jobs.publishing import links
from jobs.publishing.amending import NEXT_TRY, SOON, Amendment, for_a_while
from jobs.publishing.reconcile import Superseded
from jobs.sdk import Content, StepError

SECONDS_PER_PASS = 1
AFTER_A_REFUSAL = timedelta(minutes=30)


def mend_links() -> int:
    due = PageLink.objects.filter(
        due_at__lte=timezone.now(),
        page__lease=None,
        page__hide_at=None,
        page__intent__deploy=None,
        page__pipeline__held_at=None,
    ).exclude(page__site__name__in=holds.closed())
    ids = list(due.order_by("due_at").values_list("page", flat=True)[:ROWS_PER_PASS])
    pages = Page.objects.select_related("pipeline").in_bulk(ids)
    return for_a_while((pages[pk] for pk in dict.fromkeys(ids)), _mend, SECONDS_PER_PASS)


def _mend(page: Page) -> bool:
    later = timezone.now() + NEXT_TRY
    if not _claim(page, later):
        return False
    ours = page.links.filter(due_at=later)
    try:
        if links.dead().filter(page=page).exists():
            _amendment().send(page)
    except Superseded:
        ours.update(due_at=timezone.now() + SOON)
        return False
    except StepError as error:
        wait = NEXT_TRY if error.uncertain or holds.is_outage(error) else AFTER_A_REFUSAL
        ours.update(due_at=timezone.now() + wait, error=records.safe(error))
    else:
        ours.exclude(pk__in=links.dead().filter(page=page)).update(due_at=None, error="")
        # A recheck may have reported the link, and closes that job once it sees it gone.
        Page.objects.filter(pk=page.pk).exclude(findings=None).update(check_at=timezone.now())
    return True


@transaction.atomic
def _claim(seen: Page, until: datetime) -> bool:
    """Put off the page's due links, and say whether any was left for this process to mend."""
    page = lock_page(seen.pk)
    if not page.is_live:  # It was taken down on the site, not by a write of ours.
        page.links.all().delete()
    return bool(page.links.filter(due_at__lte=timezone.now()).update(due_at=until))


def _amendment() -> Amendment:
    has_dead_link = Exists(links.dead().filter(page=OuterRef("pk")))
    wanted = Q(has_dead_link, visibility__in=LIVE, hide_at=None)
    return Amendment(_mended, wanted, mends_links=True)


def _mended(page: Page, content: Content) -> Content:
    if page.changed_there:
        raise StepError("cms_conflict", "The site has another version of the page than ours.")
    mended = relinked(content, links.corrections(page))
    if problems := current(page.pipeline).site.objections(mended):
        raise StepError.of(problems)
    return mended
