from jobs.accounts.actors import Actor
from jobs.engine import dispatch
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job
from repair.actions.base import changing, checked_reason


def unblock(actor: Actor, job: Job, *, reason: str, version: int | None = None) -> Job:
    """A job that was proposed or being written goes back to that; any other runs on."""
    with changing(job, actor, version) as job:
        if not job.blocked:
            raise Refusal("This job is not blocked.")
        with recorded(job, Action.UNBLOCKED, actor, reason=checked_reason(reason)):
            job.blocked = False
            if not (job.parked_at or job.awaits_decision):
                job.rerun(expedited=actor.is_waiting)
                dispatch.run_job_soon(job)
    return job
