from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.models import Action, Job
from jobs.planning.plan import Plan
from repair.actions.comment import log_comment
from repair.actions.declaration import ThreadId, job_action
from repair.queries.threads import Displayed, placed_thread


@job_action(Ability.CONTRIBUTE, Action.COMMENTED)
def reply(actor: Actor, job: Job, *, thread: ThreadId, text: str) -> Job:
    """Add a comment to a thread. Those who have written in it are told."""
    log_comment(actor, job, text, placed_thread(Displayed(Plan.load(job)), thread).thread)
    return job
