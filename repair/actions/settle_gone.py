"""Decides what becomes of a page whose row has gone, turned non-public or come back."""

from enum import StrEnum
from typing import Annotated

from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Absence, Action, Event, Job, Page
from jobs.publishing import targets
from jobs.publishing.writes import asked_visibility
from repair.actions.abandon import abandon
from repair.actions.base import checked_reason
from repair.actions.declaration import Reason, job_action
from repair.actions.hide import latest_job, unhide, unlist, withdraw
from repair.actions.open_work import job_without_work
from repair.actions.repair import repair

REDIRECT = "redirect_to"


class Fate(StrEnum):
    KEEP = "keep"
    WITHDRAW = "withdraw"
    UNLIST = "unlist"
    REDIRECT = "redirect"
    RESTORE = "restore"


@job_action(Ability.REPAIR, Action.PAGE_KEPT)
def settle_gone(
    actor: Actor,
    job: Job,
    *,
    fate: Fate,
    reason: Reason,
    to: Annotated[str, Field(description="to redirect: a live page's URL, path or key")] = "",
) -> Job:
    """Keep, withdraw, unlist or redirect a page whose row has gone, or restore one that is back.

    Withdrawing a page that is not live yet abandons its job.
    """
    job, reason = latest_job(actor, job), checked_reason(reason)
    own = Absence.objects.filter(page=job.page_id)
    away, back = own.undecided().first(), own.returned().first()
    if not {Fate.KEEP: away or back, Fate.RESTORE: back}.get(fate, away):
        raise Refusal(
            "This page no longer waits for that: someone has decided, or its row changed."
        )
    if fate == Fate.KEEP:
        own.update(is_kept=True)
        Event.log(Action.PAGE_KEPT, actor, job=job, reason=reason)
        return job
    if fate == Fate.RESTORE:
        return _restore(actor, job_without_work(actor, job, reason=reason, set_aside=False), reason)
    if fate == Fate.REDIRECT:
        values = {REDIRECT: _target(job.page, to)}
        # The job that a mark has stopped holds that mark, and so could never send the redirect.
        job = job_without_work(actor, job, reason=reason, set_aside=bool(away and away.mark))
        return repair(actor, job, values=values, reason=reason)
    if fate == Fate.WITHDRAW and not job.page.is_live:
        return abandon(actor, job, reason=reason)
    return (withdraw if fate == Fate.WITHDRAW else unlist)(actor, job, reason=reason)


def _restore(actor: Actor, job: Job, reason: str) -> Job:
    if job.page.overrides.filter(field=REDIRECT).exists():
        job = repair(actor, job, resets=[REDIRECT], reason=reason)
    return unhide(actor, job, reason) if asked_visibility(job.page) else job


def _target(page: Page, name: str) -> str:
    if not page.is_live:
        raise Refusal("This page is not live.")
    target = targets.named(page.site_id, page.site.base_url, name.strip())
    if target is None or target.page_id == page.pk:
        raise Refusal(f"Give the address of another live page of {page.site}.", field="to")
    return target.url
