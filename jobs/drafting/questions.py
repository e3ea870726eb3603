"""What a person can ask a model about a job, and what each question tells it."""

from dataclasses import replace

from jobs.content.fields import SOURCES, is_internal
from jobs.drafting import material, prompts
from jobs.drafting.client import Question
from jobs.models import Ask, Decision, Priority, State
from jobs.pipelines.gates import TEXT
from jobs.planning.contract import RISKS
from jobs.planning.plan import Plan
from jobs.policy.priority import KINDS
from jobs.sdk import Effect
from jobs.values import Fields

ANSWER = "answer"
"""The key of what the model says to the person. No field or term that it may set has this name."""
TERMS = {"kind": KINDS, "risk": RISKS, "priority": [name.lower() for name in Priority.names]}
TASKS = {
    Ask.EXPLAIN: prompts.EXPLAIN,
    Ask.FIX: prompts.FIX,
    Ask.REDRAFT: prompts.REDRAFT,
    Ask.CLASSIFY: prompts.CLASSIFY,
    Ask.SUMMARISE: prompts.SUMMARISE,
    Ask.MISSING: prompts.MISSING,
    Ask.REVIEW_NOTES: prompts.REVIEW_NOTES,
}


def askable(plan: Plan) -> list[Ask]:
    """Return the questions that make sense for the job as it stands."""
    job, model = plan.job, plan.pipeline.definition.model
    if not (model and job.is_open and Effect.WRITE_WITH_MODEL in plan.contract.permitted):
        return []
    fields = plan.fields()
    possible = {
        Ask.EXPLAIN: job.in_repair and not _review_notes(plan),
        Ask.FIX: job.in_repair and _at_fault(plan) and not _review_notes(plan),
        Ask.REDRAFT: fields.get("body") and (_review_notes(plan) or job.task_id),
        Ask.SUMMARISE: any(source["text"] for source in fields.get(SOURCES, [])),
        Ask.REVIEW_NOTES: job.state == State.AWAITING_REVIEW,
    }
    return [ask for ask in Ask if possible.get(ask, True)]


def question_for(plan: Plan, ask: Ask) -> Question:
    definition, failure = plan.pipeline.definition, plan.job.failure
    assert definition.model
    known = material.material_of(plan.fields(), definition.model.source_characters)
    question = Question(f"{TASKS[ask]} {material.house_rules(definition)}", known, {ANSWER: ()})
    problems: Fields = {}
    if failure:
        listed = [{"message": p["message"], "field": p["field"]} for p in failure.problems[:20]]
        problems = {"problems": listed, "usual_advice": failure.entry.advice}
    without_sources = {name: value for name, value in known.items() if name != "sources"}
    match ask:
        case Ask.EXPLAIN:
            return replace(question, material={**without_sources, **problems})
        case Ask.FIX:
            shape = dict.fromkeys([*_at_fault(plan), ANSWER], ())
            return replace(question, material={**known, **problems}, shape=shape)
        case Ask.REDRAFT:
            notes = _review_notes(plan) or [{"note": f"{plan.contract.goal} {plan.contract.notes}"}]
            shape = dict.fromkeys(definition.model.drafts or ["body"], ())
            return replace(question, material=known | {"review_notes": notes}, shape=shape)
        case Ask.CLASSIFY:
            return replace(question, material=without_sources, shape={**TERMS, ANSWER: ()})
        case Ask.REVIEW_NOTES:
            checklist = [item for gate in plan.pending_gates() for item in gate.checklist]
            return replace(question, material=known | {"checklist": checklist})
    return question


def _at_fault(plan: Plan) -> list[str]:
    failure = plan.job.failure
    if failure is None:
        return []
    fields, usable = plan.fields(), (*TEXT, "path", *plan.pipeline.definition.named_fields)
    return [
        name
        for name in failure.mendable_fields
        if name != ANSWER and not is_internal(name) and (name in usable or name in fields)
        if isinstance(fields.get(name) or "", str)
    ]


def _review_notes(plan: Plan) -> list[Fields]:
    if not (plan.job.failure and plan.job.failure.code == "changes_requested"):
        return []
    asked = (each for each in plan.reviews.values() if each.decision == Decision.CHANGES)
    return [{"note": each.note, "suggested": each.suggestion} for each in asked]
