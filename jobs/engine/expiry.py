"""Puts a live page before a person when the date on which its source lets it expire has come."""

from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from jobs.engine import dispatch
from jobs.engine.locks import lock_newest_job
from jobs.engine.opening import new_job, open_by_itself
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.engine.transitions import recorded
from jobs.models import Action, Job, Page, State

REASON = "Its date of expiry has come."


def note(page: Page, moment: datetime | None) -> None:
    """Keep a locked page's accepted date of expiry where the scheduler finds it."""
    if moment != page.expires_at:
        page.expires_at = moment
        page.save(update_fields=["expires_at"])


def stop_expired_pages() -> int:
    """Run a job on each page that has expired, which stops as `not_public`.

    A page whose job a person has in hand waits: that job stops by itself if it is run.
    """
    in_hand = Job.objects.open().filter(page=OuterRef("pk")).exclude(state=State.AWAITING_REVIEW)
    due = Page.objects.filter(~Exists(in_hand), expires_at__lte=timezone.now())
    if count := for_each(list(due[:ROWS_PER_PASS]), _stop):
        dispatch.wake_workers()
    return count


@transaction.atomic
def _stop(seen: Page) -> bool:
    job = lock_newest_job(seen.pk)
    page = job.page
    if page.expires_at != seen.expires_at or (job.is_open and job.state != State.AWAITING_REVIEW):
        return False
    note(page, None)
    if job.is_open:
        with recorded(job, Action.REQUEUED, reason=REASON):
            job.go_on()
    elif page.is_live:
        open_by_itself(new_job(page, page.pipeline, before=job), REASON)
    return True
