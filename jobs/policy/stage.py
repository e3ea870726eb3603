"""A job's editorial status, derived from its state and how far it has come."""

from jobs.models import Job, Stage, State
from jobs.pipelines.gates import APPROVAL
from jobs.planning.contract import pipeline_of
from jobs.values import Fields, is_blank

# The stage that passing a step earns. The last one passed counts.
EARNED_BY = {
    "brief": Stage.BRIEF_DRAFTED,
    "draft": Stage.DRAFT_READY,
    "preflight": Stage.TECHNICALLY_VALIDATED,
    APPROVAL: Stage.APPROVED,
    "publish": Stage.PUBLISHED,
}


def stage_of(job: Job) -> str:
    if job.state == State.ABANDONED:
        return Stage.REJECTED
    if job.in_repair or job.blocked:
        return Stage.BLOCKED
    if job.parked_at:
        return job.parked_at
    if job.watched_until:
        return Stage.MONITORING
    if job.state == State.AWAITING_REVIEW and job.step != APPROVAL:
        return f"needs_{job.step}"
    steps = pipeline_of(job).step_names
    if job.state != State.COMPLETED:
        steps = steps[: steps.index(job.step)] if job.step in steps else []
    earned = [EARNED_BY[name] for name in steps if name in EARNED_BY]
    return earned[-1] if earned else Stage.READY_FOR_RESEARCH


def stage_of_writing(fields: Fields) -> Stage:
    """Return how far a person has come with an accepted proposal."""
    if not is_blank(fields.get("body")):
        return Stage.DRAFT_READY
    return Stage.READY_FOR_RESEARCH if is_blank(fields.get("brief")) else Stage.BRIEF_DRAFTED
