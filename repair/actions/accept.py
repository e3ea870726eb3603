from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Job, Stage
from jobs.planning.plan import Plan
from jobs.policy.stage import stage_of_writing
from repair.actions.base import changing, checked_reason
from repair.actions.declaration import Button, Reason, Version, job_action


@job_action(
    Ability.MANAGE,
    Action.ACCEPTED,
    raises_version=True,
    button=Button(
        "Accept the proposal", when=lambda job: job.parked_at == Stage.PROPOSED and not job.blocked
    ),
)
def accept(actor: Actor, job: Job, *, reason: Reason, version: Version = None) -> Job:
    """Accept a proposed job. It stays paused until a person has written it and sent it on."""
    with changing(job, actor, version) as job:
        if job.parked_at != Stage.PROPOSED:
            raise Refusal("This job is not a proposal.")
        with recorded(job, Action.ACCEPTED, actor, reason=checked_reason(reason)):
            job.parked_at = stage_of_writing(Plan.load(job).fields())
    return job
