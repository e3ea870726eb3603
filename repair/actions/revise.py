from collections.abc import Sequence

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.engine.locks import lock_job
from jobs.engine.moves import recorded
from jobs.errors import Refusal
from jobs.intake.opening import new_job, save_new
from jobs.models import Action, Job, Stage
from jobs.policy.routing import check_may_repair
from repair.actions.base import checked_reason


@transaction.atomic
def revise(actor: Actor, job: Job, *, reason: str, redo: Sequence[str] = ()) -> Job:
    """Open a new job on a closed job's page, paused so that a person can edit it first.

    It runs the steps in `redo` even if they are fresh.
    """
    page = lock_job(job).page
    last = page.jobs.latest("id")
    check_may_repair(actor, last)
    reason = checked_reason(reason)
    if last.is_open:
        raise Refusal(f"This page has an open job already: {last.pk}.")
    [job] = save_new([new_job(page, page.pipeline, before=last)], actor, reason)
    with recorded(job, Action.REVISED, actor, reason=reason):
        job.pause()
        job.redo = list(redo)
        # A page that was turned down before it was ever live needs a lead's yes again.
        job.parked_at = Stage.DRAFT_READY if page.live_revision else Stage.PROPOSED
    return job
