"""What keeps a step from running: the job's contract, its gates, and what its source says."""

import re
from collections.abc import Iterator

from jobs.content.encoded import is_spreadsheet_error
from jobs.content.fields import ERROR_COLUMNS, VISIBILITY
from jobs.models import Visibility
from jobs.pipelines.bound import BoundStep
from jobs.planning.plan import Plan
from jobs.sdk import Effect, Problem, StepError

AFTER_PUBLISHING = ("sitemap", "verify", "recheck")


def objection(plan: Plan, step: BoundStep) -> StepError | None:
    """Return the reason, if any, why the step must not run at all."""
    # The gates stand before `publish`. This is for a step of a team's own that publishes earlier.
    if step.publishes and (pending := plan.pending_gates()):
        message = f"“{step.label}” would publish the page before its {pending[0].label.lower()}."
        return StepError("misconfigured", message)
    return objection_but_for_gates(plan, step)


def objection_but_for_gates(plan: Plan, step: BoundStep) -> StepError | None:
    if error := _beyond_contract(plan, step):
        return error
    if plan.pipeline.site.runs_elsewhere or step.name in AFTER_PUBLISHING:
        return None
    problems = [*_held_back(plan)] or [*_error_values(plan, step)]
    return StepError.of(problems) if problems else None


def _held_back(plan: Plan) -> Iterator[Problem]:
    """Yield each mark that says that the page is not public. A withdrawn one may have them."""
    if VISIBILITY in plan.overrides and plan.overrides[VISIBILITY].value == Visibility.WITHDRAWN:
        return
    publicity, is_live = plan.publicity(), plan.job.page.is_live
    marks = [(mark.field, mark.said) for mark in publicity.marks]
    agreed = plan.contract.publish_at
    if is_live and (at := publicity.begins) and not (agreed and agreed >= at):
        marks.append((publicity.begins_by, f"it is not due until {at.day} {at:%B %Y}"))
    lead = "The page is still live, but its source" if is_live else "Its source"
    for field, said in marks:
        yield Problem("not_public", f"{lead} says that it is not public: {said}.", field)


def _error_values(plan: Plan, step: BoundStep) -> Iterator[Problem]:
    """Yield each field that the step would use, and that holds a spreadsheet's error."""
    declared, columns = plan.pipeline.definition.fields, plan.source.get(ERROR_COLUMNS, {})
    given = plan.source | {name: each.value for name, each in plan.overrides.items()}
    errors = {name: value for name, value in given.items() if is_spreadsheet_error(value)}
    used = plan.inputs(step).seen if errors else {}
    for name, value in errors.items():
        if used.get(name) == value and not (name in declared and declared[name].is_any_text):
            row = re.search(r"line (\d+)$", plan.job.page.origin)
            is_imported = row and name in columns and name not in plan.overrides
            cell = f" (cell {columns[name]}{row[1]})" if row and is_imported else ""
            message = f"“{plan.label_of(name)}”{cell} holds the spreadsheet error {value}."
            yield Problem("invalid_field", message, name)


def _beyond_contract(plan: Plan, step: BoundStep) -> StepError | None:
    job, contract = plan.job, plan.contract
    if job.pipeline.removed:
        return StepError("pipeline_removed", f"The pipeline {job.pipeline} was removed.")
    for effect in map(Effect, step.declared.effects):
        if effect not in contract.permitted:
            verdict = "forbids" if effect in contract.forbidden else "does not allow"
            message = f"“{step.label}” would {effect.label}, which the job's assignment {verdict}."
            return StepError("action_not_allowed", message)
    return None
