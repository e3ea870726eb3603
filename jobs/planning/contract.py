"""A job's contract: its own terms, over its task's, its page's imported ones and its pipeline's."""

from datetime import timedelta
from typing import get_args

from jobs.models import Job
from jobs.pipelines.base_schema import Risk
from jobs.pipelines.bound import BoundPipeline, current
from jobs.pipelines.contract_schema import TASK_TERMS, Contract
from jobs.pipelines.gates import APPROVAL, SENSITIVE
from jobs.sdk import Effect
from jobs.values import Value

RISKS = get_args(Risk)
NO_TERMS = Contract()
TERMS = frozenset(Contract.model_fields)


def contract_of(job: Job, *, with_task: bool = True) -> Contract:
    """Return the job's contract.

    A job can only tighten what its pipeline lays down about risk, gates, actions and time.
    """
    defaults = current(job.pipeline).definition.contract
    of_task = _terms_of_task(job) if with_task else {}
    terms = {name: value for name, value in vars(defaults).items() if name in TERMS}
    terms |= _due(job, defaults.due_days) | job.page.terms | of_task | job.terms
    terms["risk"] = _risk_of(job)
    terms["publish_after"] = max(defaults.publish_after, terms["publish_after"])  # Both in UTC.
    terms["gates"] = gates_of(job)
    terms["allowed"] = [effect for effect in defaults.allowed if effect in terms["allowed"]]
    terms["forbidden"] = list(dict.fromkeys([*defaults.forbidden, *terms["forbidden"]]))
    return NO_TERMS.model_copy(update=terms)


def purpose_of(job: Job, contract: Contract) -> dict[str, str]:
    """Return what the page is for.

    A task's goal is the job's, and no reason to write the page anew.
    """
    return (contract_of(job, with_task=False) if job.task_id else contract).purpose


def gates_of(job: Job) -> list[str]:
    """Return the reviews that must come before publishing, the final approval last."""
    pipeline = current(job.pipeline)
    gates = [*pipeline.definition.gates, *job.gates, *job.terms.get("gates", [])]
    if job.task:
        gates += current(job.task).definition.gates
    if job.page.edited_sensitively:
        gates.insert(0, SENSITIVE)
    if writes_with_a_model(pipeline) or job.page.took_model_text or _risk_of(job) == "high":
        gates.append(APPROVAL)
    return sorted(dict.fromkeys(gates), key=lambda name: name == APPROVAL)


def writes_with_a_model(pipeline: BoundPipeline) -> bool:
    return any(Effect.WRITE_WITH_MODEL in step.declared.effects for step in pipeline.steps)


def pipeline_of(job: Job) -> BoundPipeline:
    """Return the job's pipeline, with the job's gates among its steps."""
    return current(job.pipeline).with_gates(tuple(gates_of(job)), rechecks=job.rechecks)


def _terms_of_task(job: Job) -> dict[str, Value]:
    if job.task is None:
        return {}
    task = current(job.task).definition
    terms = task.contract.model_dump(include=set(TASK_TERMS), exclude_unset=True)
    urgency = task.model_dump(include={"priority"}, exclude_unset=True)
    return terms | urgency | _due(job, task.contract.due_days)


def _due(job: Job, days: int | None) -> dict[str, Value]:
    return {} if days is None else {"due": str(job.created_at.date() + timedelta(days=days))}


def _risk_of(job: Job) -> str:
    risks = [current(job.pipeline).definition.risk, job.terms.get("risk", "low")]
    return str(max(risks, key=RISKS.index))
