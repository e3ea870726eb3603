"""Which pages a reviewer may approve without having read each one."""

from collections.abc import Collection

from jobs.accounts.actors import Actor
from jobs.errors import Refusal
from jobs.models import Decision, ModelSuggestion
from jobs.pipelines.bound import BoundPipeline
from jobs.pipelines.gates import SENSITIVE, Gate, gate_named
from jobs.pipelines.schema import GateDefinition
from jobs.planning.contract import writes_with_a_model
from jobs.planning.plan import Plan
from jobs.policy.reviewers import may_decide, standings


def why_never(pipeline: BoundPipeline) -> str:
    """Say why none of a pipeline's pages can be approved by sample, or return ""."""
    definition = pipeline.definition
    if not definition.review_sample:
        return "Its pipeline does not allow a review by sample."
    if definition.risk == "high":
        return "High-risk pages are read one by one."
    if writes_with_a_model(pipeline):
        return "Pages that a model wrote are read one by one."
    if "body" not in definition.templates or pipeline.site.runs_elsewhere:
        return "Only pages whose text comes from a template can be reviewed by sample."
    return ""


def gates_for(actor: Actor, pipeline: BoundPipeline) -> list[Gate]:
    """Return the pipeline's gates that the actor may pass by sample."""
    definition = pipeline.definition
    names = [] if why_never(pipeline) else definition.gates
    allowed = (name for name in names if definition.gate.get(name, GateDefinition()).by_sample)
    gates = (gate_named(name, definition) for name in allowed if name != SENSITIVE)
    return [gate for gate in gates if may_decide(actor, gate)]


def check_may_go_unread(plan: Plan, actor: Actor, gates: Collection[Gate]) -> None:
    """Refuse unless the actor may approve these gates of a job on the strength of a sample."""
    if why := why_never(plan.pipeline):
        raise Refusal(why)
    if plan.contract.risk == "high":
        raise Refusal("High-risk pages are read one by one.")
    if plan.job.page.took_model_text or _has_a_models_words(plan):
        raise Refusal("Pages that a model wrote are read one by one.")
    if plan.job.task_id:
        raise Refusal("It is an assignment of its own, so someone must read it.")
    allowed, standing = [gate.name for gate in gates_for(actor, plan.pipeline)], standings(plan)
    for gate in gates:
        if gate.name not in allowed:
            raise Refusal(f"You cannot give its {gate.label.lower()} by sample.")
        if actor.name in standing[gate.name].authors:
            raise Refusal("Some of it is your own work, which you cannot approve by sample.")
    page = plan.job.page
    objection = page.reviews.exclude(decision=Decision.APPROVE).order_by("id").last()
    later = page.reviews.filter(decision=Decision.APPROVE, partial=False, sample__isnull=True)
    if objection and not later.filter(gate=objection.gate, pk__gt=objection.pk).exists():
        raise Refusal("A reviewer has objected to it before, so someone must read it.")


def _has_a_models_words(plan: Plan) -> bool:
    """Say whether someone took a model's wording for a field, and the field is still overridden."""
    taken = ModelSuggestion.objects.filter(job__page=plan.job.page_id).exclude(taken_by="")
    return any(plan.overrides.keys() & each.values.keys() for each in taken)
