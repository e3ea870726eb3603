from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.transitions import store
from jobs.errors import Refusal
from jobs.models import Action, Job
from jobs.monitoring import findings
from repair.actions.base import changing, checked_reason
from repair.actions.declaration import Reason, Version, job_action


@job_action(
    Ability.REPAIR,
    Action.DISMISSED,
    raises_version=True,
    said="The finding stays quiet until it changes.",
)
def dismiss(actor: Actor, job: Job, *, code: str, reason: Reason, version: Version = None) -> Job:
    """Keep a finding quiet until it changes. A job that had nothing else to do is closed."""
    with changing(job, actor, version) as job:
        reason = checked_reason(reason)
        if not findings.dismiss(job, [code], actor, reason):
            raise Refusal("The page has no such finding.", field="code")
        store(job)
        findings.close_if_settled(job, actor, reason)
    return job
