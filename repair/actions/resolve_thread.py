from typing import Annotated

from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.locks import lock_job
from jobs.errors import Conflict
from jobs.models import Action, Event, Job, Thread
from jobs.planning.plan import Plan
from repair.actions.comment import log_comment, naming
from repair.actions.declaration import ThreadId, job_action
from repair.queries.threads import Displayed, placed_thread

LastWord = Annotated[str, Field(description="a reply to go with it")]


@job_action(Ability.CONTRIBUTE, Action.THREAD_RESOLVED)
def resolve_thread(actor: Actor, job: Job, *, thread: ThreadId, text: LastWord = "") -> Job:
    """Mark a thread as dealt with. A replacement that it suggests is not applied."""
    return _move(actor, job, thread, text, Thread.Status.RESOLVED, Action.THREAD_RESOLVED)


@job_action(Ability.CONTRIBUTE, Action.THREAD_REOPENED)
def reopen_thread(actor: Actor, job: Job, *, thread: ThreadId, text: LastWord = "") -> Job:
    """Open a thread again. A replacement that was accepted stays in the text."""
    return _move(actor, job, thread, text, Thread.Status.OPEN, Action.THREAD_REOPENED)


def _move(actor: Actor, job: Job, thread_id: int, text: str, to: str, action: Action) -> Job:
    job = lock_job(job)
    placed = placed_thread(Displayed(Plan.load(job)), thread_id)
    thread, opens = placed.thread, to == Thread.Status.OPEN
    if placed.is_open == opens:
        done = "It is open" if opens else f"{thread.settled_by} has {placed.status} that thread"
        raise Conflict(f"{done} already.")
    if text.strip():
        log_comment(actor, job, text, thread)
    thread.status, thread.settled_by = to, "" if opens else actor.name
    thread.save(update_fields=["status", "settled_by"])
    Event.log(action, actor, job=job, detail=naming(thread))
    return job
