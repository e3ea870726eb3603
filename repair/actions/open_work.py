"""Keeps an open job's pending work out of an action that must add nothing but itself."""

from typing import Annotated

from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine import work
from jobs.errors import NotAllowed, Refusal
from jobs.models import Job
from jobs.planning.work import net
from repair.actions.abandon import abandon
from repair.actions.base import REASON_LENGTH, check_claim
from repair.actions.revise import revise
from repair.actions.take_over import take_over

SetAside = Annotated[bool, Field(description="abandon an open job first, and set its work aside")]


def authors_of_work(job: Job) -> list[str]:
    """Return the names of those who have work pending in a job, in the order of their changes."""
    changes = work.pending_in(job) if job.is_open else []
    differing = {(each.layer, each.field) for each in net(changes) if each.old != each.new}
    return list(dict.fromkeys(c.author for c in changes if (c.layer, c.field) in differing))


def whose_work(job: Job) -> str:
    return " and ".join(authors_of_work(job))


def may_set_aside(actor: Actor, job: Job) -> bool:
    return actor.can(Ability.MANAGE) or authors_of_work(job) == [actor.name]


def job_without_work(actor: Actor, job: Job, *, reason: str, set_aside: bool) -> Job:
    """Return an open job on the page of this locked, newest one, with the accepted values alone."""
    if whose := whose_work(job):
        problem = f"Work by {whose} is open on this page, in job {job.pk}, and would go live too."
        if not set_aside:
            raise Refusal(f"{problem} Finish or abandon that job first. A lead can set it aside.")
        if not may_set_aside(actor, job):
            raise NotAllowed(f"{problem} Only a lead can set it aside.")
        if job.claimed_by not in (None, actor.user):
            job = take_over(actor, job, reason=reason)
        job = abandon(actor, job, reason=f"Its work was set aside. {reason}"[:REASON_LENGTH])
    check_claim(job, actor)
    return job if job.is_open else revise(actor, job, reason=reason)
