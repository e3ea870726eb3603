"""Keeps the record of a job's stays in the repair queue, from its changes of state."""

from jobs.models import Job, State, Stay, sets
from jobs.models.states import IN_REPAIR


def follow(job: Job, before: str, *, by_a_person: bool) -> None:
    was_stuck = before in IN_REPAIR
    is_routine = job.run == 1 and before in (State.QUEUED, State.RUNNING) and not job.in_repair
    if is_routine or (was_stuck and job.in_repair):
        return
    if was_stuck:
        sets.later(_end, Stay, job)
    if job.in_repair:
        sets.later(_begin, Stay, job)
    elif job.state == State.QUEUED and by_a_person and (was_stuck or before == State.PAUSED):
        sets.later(_note_repair, Stay, job)
    elif job.state == State.COMPLETED or job.waits_to_publish:
        sets.later(_note_that_it_worked, Stay, job)
    if not job.is_open:
        sets.later(_close_first, Stay, job)


# The jobs of a set change their states at one moment.


def _begin(model: type[Stay], jobs: list[Job]) -> None:
    stays = model.objects.filter(job__in=jobs)
    if stayed := set(stays.values_list("job", flat=True)):
        stays.filter(worked=None).exclude(repaired_at=None).update(worked=False)
    model.objects.bulk_create(
        Stay(
            job=job,
            pipeline_id=job.pipeline_id,
            first=job.pk not in stayed,
            failed_at=job.failure.first_at,
            began_at=job.state_since,
        )
        for job in jobs
        if job.failure
    )


def _end(model: type[Stay], jobs: list[Job]) -> None:
    model.objects.filter(job__in=jobs, ended_at=None).update(ended_at=jobs[0].state_since)


def _note_repair(model: type[Stay], jobs: list[Job]) -> None:
    unrepaired = model.objects.filter(job__in=jobs, worked=None, repaired_at=None)
    unrepaired.update(repaired_at=jobs[0].state_since)


def _note_that_it_worked(model: type[Stay], jobs: list[Job]) -> None:
    model.objects.filter(job__in=jobs, worked=None).exclude(repaired_at=None).update(worked=True)


def _close_first(model: type[Stay], jobs: list[Job]) -> None:
    closed = {job.pk: job for job in jobs}
    for first in model.objects.filter(job__in=jobs, first=True):
        job = closed[first.job_id]
        first.closed_at, first.closed_as = job.state_since, job.state
        first.seconds_to_close = (first.closed_at - first.failed_at).total_seconds()
        sets.change(first, ["closed_at", "closed_as", "seconds_to_close"])
