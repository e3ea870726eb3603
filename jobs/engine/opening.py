"""Opens jobs, for imports and proposals alike."""

from collections.abc import Sequence

from simple_history.utils import bulk_create_with_history

from jobs.accounts.actors import SYSTEM, Actor
from jobs.engine.transitions import recorded
from jobs.models import Action, Event, Job, Page, Pipeline, Stage, State, Work, sets
from jobs.models.job import newest_job_of
from jobs.pipelines.bound import current
from jobs.pipelines.schema import RECHECK
from jobs.planning.work import last_accepted_job, net
from jobs.policy.owners import adopt_terms
from jobs.policy.priority import prioritise
from jobs.policy.stage import stage_of
from jobs.values import Fields

# These belonged to one piece of work. The other terms, conditions above all, stay with the page.
NOT_INHERITED = ("kind", "due", "priority")
UNSAVED_JOB = 2**62  # A plan counts the attempts of the jobs whose ids are below its own.


def new_job(page: Page, pipeline: Pipeline, before: Job | None = None) -> Job:
    job = Job(page=page, pipeline=pipeline, step=current(pipeline).steps[0].name)
    if before:
        job.terms = {
            term: value for term, value in _terms_after(before).items() if term not in NOT_INHERITED
        }
        # What was let through stays so for as long as its value does.
        done = before if before.state != State.ABANDONED else last_accepted_job(page)
        job.waivers = list(done.waivers) if done else []
        # What was turned down at a gate must still face it.
        if (last := _last_to_touch_the_page(before)).state == State.ABANDONED:
            job.gates = last.gates
    return job


def job_to_be(page: Page, pipeline: Pipeline) -> Job:
    """Return the page's open job, or else the one that would be opened, to try that in memory."""
    if not (job := newest_job_of(page.pk)).is_open:
        job.page = page
        job = new_job(page, pipeline, before=job)
        job.pk = UNSAVED_JOB
    job.page, job.pipeline = page, pipeline
    return job


def _terms_after(job: Job) -> Fields:
    """Return a closed job's terms, less the work among them that it set aside."""
    if job.state != State.ABANDONED:
        return dict(job.terms)
    aside = net(job.work.filter(layer=Work.Layer.CONTRACT).order_by("id"))
    accepted = last_accepted_job(job.page) if aside else None
    terms = dict(job.terms)
    for change in aside:
        terms.pop(change.field, None)
        if accepted and change.field in accepted.terms:
            terms[change.field] = change.old
    return terms


def _last_to_touch_the_page(job: Job) -> Job:
    """Return this job or the last before it that touched the page.

    A task, or a job on a finding, may be closed with nothing changed and no step run.
    """
    changes = (Action.EDITED, Action.SOURCE_CHANGED, Action.CONTRACT_CHANGED, Action.CREATED)
    while job.rechecks and not (
        job.attempts.exclude(step=RECHECK).exists()
        or job.events.filter(action__in=changes).exclude(changes=[]).exists()
    ):
        if (earlier := job.page.jobs.filter(pk__lt=job.pk).order_by("id").last()) is None:
            break
        job = earlier
    return job


def save_new(jobs: Sequence[Job], actor: Actor, reason: str) -> list[Job]:
    with sets.together():
        for job in jobs:
            adopt_terms(job)
            prioritise(job)
            job.stage = stage_of(job)
    saved: list[Job] = bulk_create_with_history(
        jobs, Job, default_user=actor.user, default_change_reason=reason
    )
    return saved


def open_by_itself(job: Job, reason: str) -> Job:
    """Save a new job that no person asked for."""
    [job] = save_new([job], SYSTEM, reason)
    Event.log(Action.CREATED, SYSTEM, job=job, to_state=job.state, reason=reason)
    return job


def open_for_editing(job: Job, actor: Actor, reason: str) -> Job:
    """Save a new job on a page that has had one, paused so that a person can edit it first."""
    [job] = save_new([job], actor, reason)
    with recorded(job, Action.REVISED, actor, reason=reason):
        job.pause()
        # A page that was turned down before it was ever live needs a lead's yes again.
        job.parked_at = Stage.DRAFT_READY if job.page.live_revision else Stage.PROPOSED
    return job


def tasks_of(site_id: int) -> list[Pipeline]:
    return list(Pipeline.objects.filter(site=site_id, is_task=True, removed=False).order_by("id"))


def give_task(job: Job, task: Pipeline) -> None:
    definition = current(task).definition.task
    assert definition
    job.task, job.redo, job.rechecks = task, list(definition.redo), True
