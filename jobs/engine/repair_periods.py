"""Keeps the record of a job's stays in the repair queue, from its changes of state."""

from jobs.models import Job, State, Stay
from jobs.models.states import IN_REPAIR


def follow(job: Job, before: str, *, by_a_person: bool) -> None:
    was_stuck, now = before in IN_REPAIR, job.state_since
    is_routine = job.run == 1 and before in (State.QUEUED, State.RUNNING) and not job.in_repair
    if is_routine or (was_stuck and job.in_repair):
        return
    stays = Stay.objects.filter(job=job)
    if was_stuck:
        stays.filter(ended_at=None).update(ended_at=now)
    undecided = stays.filter(worked=None)
    if job.in_repair:
        assert job.failure
        undecided.exclude(repaired_at=None).update(worked=False)
        stays.create(
            job=job,
            pipeline_id=job.pipeline_id,
            first=not stays.exists(),
            failed_at=job.failure.first_at,
            began_at=now,
        )
    elif job.state == State.QUEUED and by_a_person and (was_stuck or before == State.PAUSED):
        undecided.filter(repaired_at=None).update(repaired_at=now)
    elif job.state == State.COMPLETED or job.waits_to_publish:
        undecided.exclude(repaired_at=None).update(worked=True)
    if not job.is_open and (first := stays.filter(first=True).first()):
        first.closed_at, first.closed_as = now, job.state
        first.seconds_to_close = (now - first.failed_at).total_seconds()
        first.save()
