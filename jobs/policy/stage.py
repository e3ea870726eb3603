"""A job's editorial status, derived from its state and how far it has come."""

from collections.abc import Sequence

from jobs.models import Job, Stage, State

# The stage that passing a step earns. The last one passed counts.
EARNED_BY = {
    "brief": Stage.BRIEF_DRAFTED,
    "draft": Stage.DRAFT_READY,
    "preflight": Stage.TECHNICALLY_VALIDATED,
    "approval": Stage.APPROVED,
    "publish": Stage.PUBLISHED,
}


def stage_of(job: Job, steps: Sequence[str]) -> str:
    if job.state == State.ABANDONED:
        return Stage.REJECTED
    if job.in_repair:
        return Stage.BLOCKED
    if job.state != State.COMPLETED:
        steps = steps[: steps.index(job.step)] if job.step in steps else []
    earned = [EARNED_BY[name] for name in steps if name in EARNED_BY]
    return earned[-1] if earned else Stage.READY_FOR_RESEARCH
