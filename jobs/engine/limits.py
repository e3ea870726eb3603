"""What a job's contract and its gates keep a step from doing."""

from jobs.pipelines.bound import BoundStep
from jobs.planning.plan import Plan
from jobs.sdk import Effect, StepError


def objection(plan: Plan, step: BoundStep) -> StepError | None:
    """Return the reason, if any, why the step must not run at all."""
    # The gates stand before `publish`. This is for a step of a team's own that publishes earlier.
    if step.publishes and (pending := plan.pending_gates()):
        message = f"“{step.label}” would publish the page before its {pending[0].label.lower()}."
        return StepError("misconfigured", message)
    return beyond_contract(plan, step)


def beyond_contract(plan: Plan, step: BoundStep) -> StepError | None:
    job, contract = plan.job, plan.contract
    if job.pipeline.removed:
        return StepError("pipeline_removed", f"The pipeline {job.pipeline} was removed.")
    for effect in map(Effect, step.declared.effects):
        if effect not in contract.permitted:
            verdict = "forbids" if effect in contract.forbidden else "does not allow"
            message = f"“{step.label}” would {effect.label}, which the job's assignment {verdict}."
            return StepError("action_not_allowed", message)
    return None
