from jobs.accounts.actors import Actor
from jobs.engine.transitions import store
from jobs.errors import Refusal
from jobs.models import Job
from jobs.monitoring import findings
from repair.actions.base import changing, checked_reason


def dismiss(actor: Actor, job: Job, *, code: str, reason: str, version: int | None = None) -> Job:
    """Keep a finding quiet until it changes. A job that had nothing else to do is closed."""
    with changing(job, actor, version) as job:
        reason = checked_reason(reason)
        if not findings.dismiss(job, [code], actor, reason):
            raise Refusal("The page has no such finding.", field="code")
        store(job)
        findings.close_if_settled(job, actor, reason)
    return job
