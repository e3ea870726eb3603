"""Many jobs as a sheet: its columns, its rows, and what would come of each as it is typed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jobs.accounts.actors import Actor
from jobs.engine.preview import fields_to_be, preview
from jobs.errors import Refusal
from jobs.models import BatchItem, Forecast, Job, State
from jobs.planning import unsent
from jobs.planning.plan import Plan
from jobs.policy.routing import check_may_edit, check_may_repair
from repair.actions.base import Stale, check_claim, check_may_run
from repair.actions.overrides import as_typed, editable_fields, with_edits
from repair.batches.forecast import foretell
from repair.batches.operations import EditEach, check_can_be_opened, if_withdrawn, stamp_of
from repair.forms.inputs import as_input, is_plain
from repair.forms.suggestions import suggestions_for

MOST_FIRST_COLUMNS = 4


@dataclass(frozen=True)
class Cell:
    name: str
    text: str | None
    """None if this job has no such field to type in."""
    at_fault: bool


@dataclass(frozen=True)
class Row:
    job: Job
    stamp: str
    cells: list[Cell]


def sheet(plans: Sequence[Plan], asked: Sequence[str]) -> dict[str, Any]:
    """Return the rows, under the fields most often at fault and then those that were asked for."""
    editable = [editable_fields(plan) for plan in plans]
    owners = {name: plan for plan, names in zip(plans, editable, strict=True) for name in names}
    faults = Counter(name for plan in plans for name in _at_fault(plan) if name in owners)
    first = [name for name, _ in faults.most_common(MOST_FIRST_COLUMNS)]
    names = [name for name in dict.fromkeys([*first, *asked]) if name in owners] or list(owners)[:1]

    def row(plan: Plan, own: list[str]) -> Row:
        values, at_fault = fields_to_be(plan), _at_fault(plan)
        texts = {n: as_input(values.get(n)) for n in names if n in own and is_plain(values.get(n))}
        return Row(
            plan.job, stamp_of(plan.job), [Cell(n, texts.get(n), n in at_fault) for n in names]
        )

    keys = {plan.pipeline.definition.key for plan in plans}
    key = keys.pop() if len(keys) == 1 else ""
    return {
        "columns": [(name, owners[name].label_of(name)) for name in names],
        "kinds": {name: _kind_of(owners[name], name) for name in names},
        "other_columns": [(n, plan.label_of(n)) for n, plan in owners.items() if n not in names],
        "key_name": key or "key",
        "key_label": plans[0].label_of(key) if key else "Key",
        "rows": list(map(row, plans, editable)),
    }


def _kind_of(plan: Plan, name: str) -> dict[str, Any]:
    declared = plan.pipeline.definition.fields.get(name)
    return declared.model_dump(include={"type", "choices"}) if declared else {}


def _at_fault(plan: Plan) -> list[str]:
    failure = plan.job.failure
    return failure.mendable_fields if failure else []


def verdict(actor: Actor, plan: Plan, stamp: str, typed: Mapping[str, str]) -> dict[str, Any]:
    """Say what saving a row would do, as its batch will. Rows are compared by `wants`."""
    job, item = plan.job, BatchItem(forecast=Forecast.PASSES, why="", note="", path="", title="")
    if stamp != stamp_of(job) and (job.is_open or job.page.is_live):
        now = fields_to_be(plan)
        theirs = {name: as_input(now.get(name)) for name in typed}
        return {
            "state": "changed",
            "said": _who_changed(job),
            "stamp": stamp_of(job),
            "now": theirs,
        }
    try:
        check_may_repair(actor, job)
        check_can_be_opened(job)
        check_claim(job, actor)
        check_may_edit(actor, job, typed)
        edited = with_edits(plan, {n: as_typed(plan, n, text) for n, text in typed.items()}, ())
        if job.state == State.PAUSED:
            return {"state": "passes", "said": EditEach.ONLY_SAVED}
        check_may_run(job)
    except Refusal as refusal:
        return {"state": "refused", "said": str(refusal)}
    foretell(item, edited, preview(edited))
    if item.forecast == Forecast.FAILS:
        return {"state": "fails", "said": item.note}
    others = [name for name in unsent.authors(job) if name != actor.name]
    also = f"It also sends what {' and '.join(others)} had only saved." if others else ""
    withdrawn = if_withdrawn(job)
    return {
        "state": "hidden" if withdrawn else "runs" if plan.task or item.why else "passes",
        "said": " ".join(filter(None, [item.path, item.why, item.note, also, withdrawn])),
        "title": item.title,
        "wants": {"text": item.text_key, "path": item.path_key},
    }


def _who_changed(job: Job) -> str:
    if not job.is_open:
        return "The job has closed since you loaded it."
    return f"{Stale(job).event or 'It has run again'} since you loaded it."


def suggested(plan: Plan, name: str, text: str) -> str:
    """Return a cell's text with every suggestion for its field taken."""
    for each in suggestions_for(plan):
        if each.field == name:
            text = text.replace(each.passage, each.wording) if each.passage else each.wording
    return text


def as_texts(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: as_input(value) for name, value in values.items()}
