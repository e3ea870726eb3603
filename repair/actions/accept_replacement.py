from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.markdown import cut_at_word
from jobs.engine.locks import lock_job
from jobs.models import Action, Job, Thread
from jobs.planning.plan import Plan
from jobs.policy.routing import check_may_repair
from repair.actions.base import check_open
from repair.actions.declaration import ThreadId, job_action
from repair.actions.repair import repair
from repair.queries.threads import Displayed, placed_thread

LONGEST_QUOTED = 300


@job_action(Ability.REPAIR, Action.EDITED, raises_version=True)
def accept_replacement(actor: Actor, job: Job, *, thread: ThreadId) -> Job:
    """Save a thread's replacement as the actor's own edit, under the rules of any other.

    It needs no version: it changes its passage alone, and only while that reads as it was quoted.
    """
    job = lock_job(job)
    check_may_repair(actor, job)
    check_open(job)
    displayed = Displayed(Plan.load(job))
    placed = placed_thread(displayed, thread)
    accepted, why = placed.thread, cut_at_word(placed.comments[0].reason, LONGEST_QUOTED)
    values = {accepted.field: placed.accepted_in(displayed)}
    reason = f"Accepted the replacement that {accepted.author} suggested: {why}"
    job = repair(actor, job, values=values, rerun=None, reason=reason)
    accepted.status, accepted.settled_by = Thread.Status.ACCEPTED, actor.name
    accepted.save(update_fields=["status", "settled_by"])
    return job
