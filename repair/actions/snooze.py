from datetime import date, timedelta
from typing import Annotated

from django.utils import timezone
from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job
from repair.actions.base import changing, checked_reason
from repair.actions.declaration import Reason, Version, job_action

LONGEST = timedelta(days=366)


@job_action(Ability.REPAIR, Action.SNOOZED, raises_version=True)
def snooze(
    actor: Actor,
    job: Job,
    *,
    until: Annotated[str, Field(description="a date such as 2027-03-31, in UTC")],
    reason: Reason,
    version: Version = None,
) -> Job:
    """Take a job out of the repair queue until a date. It then comes back, without having run."""
    with changing(job, actor, version) as job:
        if not (job.in_repair or job.snoozed_until):
            raise Refusal("Only a job in the repair queue can be snoozed.")
        day = _checked(until)
        detail = {"until": day.isoformat()}
        with recorded(job, Action.SNOOZED, actor, reason=checked_reason(reason), detail=detail):
            if job.in_repair:
                job.pause()
            job.snoozed_until = day
    return job


def _checked(text: str) -> date:
    today = timezone.now().date()
    try:
        day = date.fromisoformat(text.strip())
    except ValueError:
        raise Refusal("Give a date such as 2027-03-31.", field="until") from None
    if not today < day <= today + LONGEST:
        raise Refusal("Give a date from tomorrow to a year from now.", field="until")
    return day
