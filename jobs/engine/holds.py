"""Holds and limits on dependencies.

A job that is turned away waits with `waiting_on` set, and workers pass it over for as long as
that dependency is `closed`. So a hold lifts for any number of jobs by changing one row.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from jobs.accounts.actors import SYSTEM, Actor
from jobs.models import Action, Dependency, Event, Lease, sets
from jobs.sdk import FailureType, StepError
from jobs.sdk.codes import look_up

# A worker waits this long for its turn under a rate limit. Less than the scheduler's tick would
# leave turns unused.
LONGEST_PAUSE = timedelta(seconds=2)
MOST_DOUBLINGS = 4


@dataclass(frozen=True)
class Admission:
    dependency: Dependency
    pause: float = 0
    counted: bool = False
    """The lease names the dependency, to be counted against its concurrency."""


def limited() -> dict[str, bool]:
    """Say of each dependency that has a hold or a limit whether it has room for a call."""
    now = timezone.now()
    unlimited = Q(held_at=None, concurrency=None, per_minute=None) & ~Q(next_call_at__gt=now)
    return {each.name: _has_room(each, now) for each in Dependency.objects.exclude(unlimited)}


def closed() -> list[str]:
    return [name for name, has_room in limited().items() if not has_room]


def held() -> list[str]:
    return list(Dependency.objects.exclude(held_at=None).values_list("name", flat=True))


def admit(name: str, lease: Lease) -> Admission | None:
    """Let a step call the dependency, or turn it away."""
    now = timezone.now()
    dependency = sets.once(Dependency, name, lambda: Dependency.objects.get_or_create(name=name))[0]
    told_to_wait = dependency.next_call_at and dependency.next_call_at > now
    if not (dependency.held_at or dependency.concurrency or dependency.per_minute or told_to_wait):
        return Admission(dependency)

    dependency = lock(name)
    if not _has_room(dependency, now):
        return None
    turn = max(now, dependency.next_call_at or now)
    if dependency.per_minute:
        dependency.next_call_at = turn + timedelta(minutes=1) / dependency.per_minute
    if dependency.held_at:
        dependency.probe_at = now + _probe_interval(dependency)
    dependency.save()
    Lease.objects.filter(token=lease.token).update(dependency=name)
    return Admission(dependency, (turn - now).total_seconds(), counted=True)


def report(
    admission: Admission, lease: Lease, error: StepError | None, retry_after: float
) -> Dependency:
    """Learn from a call's outcome. Any answer but an outage shows that the dependency is up."""
    if admission.counted:
        Lease.objects.filter(token=lease.token).update(dependency="")
    seen = admission.dependency
    if error and error.postponed:
        return seen
    if error and is_outage(error):
        return _note_outage(lock(seen.name), lease.job_id, error, retry_after, seen)
    inconclusive = error and look_up(error.code).failure_class == "unknown"
    if not inconclusive and (seen.failing_jobs or seen.held_at):
        seen = lock(seen.name)
        if seen.held_at and not seen.held_by_hand:
            release(seen, SYSTEM, "It answered again.")
        seen.failing_jobs = []
        seen.save()
    return seen


def is_outage(error: StepError) -> bool:
    entry = look_up(error.code)
    return entry.failure_class == "transient" and entry.type != FailureType.CONFLICT


def seconds_to_sit_out(dependency: Dependency) -> float:
    """Return how long a job waits after a failure under a hold.

    It is past the next probe, so that one bad page cannot be every probe and keep the hold on.
    """
    return _probe_interval(dependency).total_seconds() + dependency.probe_seconds


def lock(name: str) -> Dependency:
    return Dependency.objects.select_for_update(no_key=True).get(name=name)


def hold(dependency: Dependency, actor: Actor, reason: str) -> None:
    now = timezone.now()
    dependency.held_at, dependency.hold_reason, dependency.failed_probes = now, reason, 0
    dependency.probe_at = now + _probe_interval(dependency) if actor is SYSTEM else None
    _save(dependency, Action.HELD, actor, reason)


def release(dependency: Dependency, actor: Actor, reason: str) -> None:
    dependency.held_at = dependency.probe_at = None
    dependency.hold_reason, dependency.failing_jobs = "", []
    _save(dependency, Action.HOLD_RELEASED, actor, reason)


@transaction.atomic
def fail_again(name: str, reason: str) -> None:
    """Hold a dependency that no job calls, or put its next probe off."""
    Dependency.objects.get_or_create(name=name)
    dependency = lock(name)
    if dependency.held_at is None:
        hold(dependency, SYSTEM, reason)
    elif not dependency.held_by_hand:
        dependency.failed_probes, dependency.hold_reason = dependency.failed_probes + 1, reason
        dependency.probe_at = timezone.now() + _probe_interval(dependency)
        dependency.save()


@transaction.atomic
def answer_again(name: str) -> None:
    if Dependency.objects.filter(name=name).exclude(probe_at=None).exists():
        release(lock(name), SYSTEM, "It answered again.")


def _save(dependency: Dependency, action: Action, actor: Actor, reason: str) -> None:
    dependency.save()
    Event.log(action, actor, subject=f"dependency {dependency}", reason=reason, automatic=False)


def _note_outage(
    dependency: Dependency, job_id: int, error: StepError, retry_after: float, before: Dependency
) -> Dependency:
    now = timezone.now()
    if retry_after and error.code == "rate_limited":  # It is meant for every worker.
        resume = now + timedelta(seconds=retry_after)
        dependency.next_call_at = max(resume, dependency.next_call_at or resume)
    if dependency.held_at is None:
        # Jobs, not failures: one page that the site chokes on must not stop all the others.
        dependency.failing_jobs = sorted({*dependency.failing_jobs, job_id})
        if len(dependency.failing_jobs) >= dependency.hold_after:
            label = look_up(error.code).label
            hold(dependency, SYSTEM, f"{label}: {dependency.hold_after} jobs failed in a row.")
    elif before.held_at and not dependency.held_by_hand:
        dependency.failed_probes += 1
        dependency.probe_at = now + _probe_interval(dependency)
    dependency.save()
    return dependency


def _has_room(dependency: Dependency, now: datetime) -> bool:
    if dependency.held_at and (dependency.probe_at is None or dependency.probe_at > now):
        return False
    if dependency.next_call_at and dependency.next_call_at > now + LONGEST_PAUSE:
        return False
    most = 1 if dependency.held_at else dependency.concurrency
    return most is None or Lease.objects.filter(dependency=dependency.name).count() < most


def _probe_interval(dependency: Dependency) -> timedelta:
    doublings = min(dependency.failed_probes, MOST_DOUBLINGS)
    return timedelta(seconds=dependency.probe_seconds * 2**doublings)
