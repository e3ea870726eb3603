"""Unlists, withdraws and restores a page."""

from datetime import datetime
from typing import Annotated

from django.db.models import QuerySet
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.fields import VISIBILITY
from jobs.engine import dispatch, work
from jobs.engine.locks import lock_newest_job
from jobs.engine.replanning import requeue
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Absence, Action, Event, Job, Page, Visibility
from jobs.models.event import Change
from jobs.pipelines.bound import current
from jobs.policy.routing import check_may_edit, check_may_repair
from jobs.publishing import sitemaps
from jobs.publishing.writes import WOULD_REPLACE, asked_visibility
from repair.actions.abandon import abandon
from repair.actions.base import checked_reason
from repair.actions.declaration import INTERNAL, Button, Reason, job_action
from repair.actions.open_work import SetAside, job_without_work
from repair.actions.overrides import made_by
from repair.actions.repair import repair

HIDE = (Action.UNLISTED, Action.WITHDRAWN)


def decisions_on(page: Page) -> QuerySet[Event]:
    """Return the events that hid or restored a page, oldest first."""
    return Event.objects.filter(job__page=page, action__in=[*HIDE, Action.RESTORED]).order_by("id")


def is_being_restored(job: Job) -> bool:
    """Say whether this job will bring back a page that is still unlisted or withdrawn."""
    now = job.page.visibility
    if not job.is_open or now not in (Visibility.UNLISTED, Visibility.WITHDRAWN):
        return False
    called_off = asked_visibility(job.page) in (now, Visibility.WITHDRAWN)
    return not called_off and job.events.filter(action=Action.RESTORED).exists()


def waiting_restore(job: Job) -> dict[str, Event | None]:
    """Return who asked for the restore that this job is making, and who had hidden the page."""
    if not is_being_restored(job):
        return {}
    events = decisions_on(job.page)
    return {
        "asked": events.filter(action=Action.RESTORED).last(),
        "hidden": events.filter(action__in=HIDE).last(),
    }


def _can_be_unlisted(job: Job) -> bool:
    page = job.page
    listed = page.visibility == Visibility.PUBLISHED or (page.is_live and is_being_restored(job))
    listed = listed and not page.hide_at
    return listed and not current(job.pipeline).why_not_unlist


def _can_be_withdrawn(job: Job) -> bool:
    page = job.page
    shown = page.is_live or page.is_still_shown or is_being_restored(job)
    return shown and not (page.hide_at and asked_visibility(page) == Visibility.WITHDRAWN)


def _is_hidden(job: Job) -> bool:
    return job.page.visibility == Visibility.WITHDRAWN or bool(asked_visibility(job.page))


@job_action(
    Ability.REPAIR,
    Action.UNLISTED,
    raises_version=True,
    button=Button(
        "Unlist",
        "It stays live, but leaves the sitemap and tells search engines not to index it.",
        when=_can_be_unlisted,
        screen="page",
    ),
)
def unlist(actor: Actor, job: Job, *, reason: Reason) -> Job:
    """Keep a job's page live, but out of search engines and the sitemap."""
    return _hide(actor, job, Visibility.UNLISTED, reason)


@job_action(
    Ability.REPAIR,
    Action.WITHDRAWN,
    raises_version=True,
    button=Button(
        "Withdraw",
        "It is taken off the site, ahead of any open job. It keeps its URL, and can be restored.",
        when=_can_be_withdrawn,
        screen="page",
    ),
)
def withdraw(actor: Actor, job: Job, *, reason: Reason) -> Job:
    """Take a job's page off its site. It keeps its URL, and can be restored."""
    return _hide(actor, job, Visibility.WITHDRAWN, reason)


@job_action(
    Ability.REPAIR,
    Action.RESTORED,
    raises_version=True,
    button=Button(
        "Restore",
        "Its accepted content goes through its checks and gates, and is published.",
        when=lambda job: _is_hidden(job) and not is_being_restored(job),
        screen="page",
    ),
)
def restore(
    actor: Actor,
    job: Job,
    *,
    reason: Reason,
    set_aside: SetAside = False,
    unlisted: Annotated[bool, INTERNAL] = False,
) -> Job:
    """Restore a page that was unlisted or withdrawn. It goes back through its checks and gates."""
    job, reason = latest_job(actor, job), checked_reason(reason)
    if not _is_hidden(job):
        raise Refusal("Nobody has unlisted or withdrawn this page.")
    if job.is_open and job.awaits_decision:
        raise Refusal(
            "It is not known whether the page's last write arrived. Settle its job first."
        )
    job = job_without_work(actor, job, reason=reason, set_aside=set_aside)
    return unhide(actor, job, reason, unlisted=unlisted)


def unhide(actor: Actor, job: Job, reason: str, *, unlisted: bool = False) -> Job:
    """Add the page's return to an open, locked job's work, and run it."""
    old = asked_visibility(job.page) or job.page.visibility
    new = Visibility.UNLISTED.value if unlisted else None
    change = Change(field="visibility", old=old, new=new)
    columns = made_by(actor, job.page, new, reason) if new else None
    with recorded(job, Action.RESTORED, actor, reason=reason, changes=[change]):
        job.version += 1
        work.set_override(job, VISIBILITY, columns, actor, reason)
        _hide_at(job.page, None)
    # If its row is still gone, this says that the page is to stay all the same.
    Absence.objects.filter(page=job.page, returned_at=None).update(is_kept=True)
    return repair(actor, job, reason=reason)


def latest_job(actor: Actor, job: Job) -> Job:
    """Lock and return the newest job of the job's page, if the actor may change its visibility.

    What is done to a page goes on that job's record.
    """
    job = lock_newest_job(job.page_id)
    check_may_repair(actor, job)
    check_may_edit(actor, job, ["visibility"])
    return job


def record_visibility(actor: Actor, page: Page, visibility: Visibility, reason: str) -> None:
    """Store a page's visibility as an override, so that no import or later job undoes it."""
    columns = made_by(actor, page, str(visibility), reason)
    work.set_accepted_override(page, VISIBILITY, columns, actor, reason)


def clear_visibility(actor: Actor, page: Page, reason: str) -> None:
    """Accept that a page is public again, since the site has it so."""
    work.set_accepted_override(page, VISIBILITY, None, actor, reason)
    _hide_at(page, None)


def _hide_at(page: Page, moment: datetime | None) -> None:
    page.hide_at, page.hide_error = moment, ""
    page.save(update_fields=["hide_at", "hide_error"])
    sitemaps.mark_changed(page)


def _hide(actor: Actor, job: Job, visibility: Visibility, reason: str) -> Job:
    """Unlist or withdraw the page. It goes ahead of an open job, whoever has claimed that."""
    job = latest_job(actor, job)
    page, reason, asked = job.page, checked_reason(reason), asked_visibility(job.page)
    again = page.is_still_shown and visibility == Visibility.WITHDRAWN
    put_back_there = (page.visibility == Visibility.PUBLISHED or again) and not page.hide_at
    if asked in (visibility, Visibility.WITHDRAWN) and not put_back_there:
        raise Refusal(f"This page is {asked} already.")
    calls_off = is_being_restored(job)
    if calls_off and not page.is_live and visibility == Visibility.UNLISTED:
        raise Refusal("This page is not live, but is being restored. Withdraw it to call that off.")
    if not (page.is_live or again or calls_off):
        raise Refusal("This page is not live.")
    if visibility == Visibility.UNLISTED and page.differs_from_backup:
        raise Refusal(WOULD_REPLACE)
    if visibility == Visibility.UNLISTED and (why_not := current(page.pipeline).why_not_unlist):
        raise Refusal(f"{why_not} Withdraw it instead.")
    if calls_off and _only_restores(actor, job):
        job = abandon(actor, job, reason=reason)
        page = job.page
    change = Change(field="visibility", old=page.visibility, new=visibility)
    with recorded(job, Action(visibility), actor, reason=reason, changes=[change]):
        job.version += 1
        record_visibility(actor, page, visibility, reason)
        _hide_at(page, timezone.now())
    if visibility == Visibility.WITHDRAWN and job.code == "not_public":
        requeue(job, "The page is withdrawn, as its source asks.")
        dispatch.run_job_soon(job)
    return job


def _only_restores(actor: Actor, job: Job) -> bool:
    """Say whether the job was opened for its restore, and nobody has another use for it."""
    began = list(job.events.order_by("id").values_list("action", flat=True)[:2])
    has_other_work = job.rechecks or any(each.field != VISIBILITY for each in work.pending_in(job))
    is_in_hand = job.claimed_by not in (None, actor.user) or job.awaits_decision
    return began == [Action.REVISED, Action.RESTORED] and not (has_other_work or is_in_hand)
