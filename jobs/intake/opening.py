"""Opens jobs, for imports and proposals alike."""

from collections.abc import Sequence

from simple_history.utils import bulk_create_with_history

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.models import Job, Page, Pipeline, State
from jobs.pipelines.bound import current
from jobs.policy.contract import adopt_terms
from jobs.policy.priority import prioritise
from jobs.policy.stage import stage_of

# These belonged to one piece of work. The other terms, conditions above all, stay with the page.
NOT_INHERITED = ("kind", "due", "priority")


def new_job(page: Page, pipeline: Pipeline, before: Job | None = None) -> Job:
    job = Job(page=page, pipeline=pipeline, step=current(pipeline).steps[0].name)
    if before:
        job.terms = {
            term: value for term, value in before.terms.items() if term not in NOT_INHERITED
        }
        if before.state == State.ABANDONED:  # What was turned down at a gate must still face it.
            job.gates = before.gates
    return job


def save_new(jobs: Sequence[Job], actor: Actor, reason: str) -> list[Job]:
    owners: dict[str, User | None] = {}
    for job in jobs:
        adopt_terms(job, owners)
        prioritise(job)
        job.stage = stage_of(job)
    saved: list[Job] = bulk_create_with_history(
        jobs, Job, default_user=actor.user, default_change_reason=reason
    )
    return saved
