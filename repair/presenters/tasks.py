"""Shows a job whose steps are another system's tasks."""

from collections.abc import Iterator, Sequence
from typing import Any

from jobs.content.reported import Task, step_of
from jobs.models import Rerun, Scope, State
from jobs.pipelines.bound import step_label
from jobs.planning.plan import Plan
from jobs.values import as_text
from repair.actions.base import is_running_elsewhere

MOST_NAMED = 3


def labels_of(task: Task) -> list[str]:
    """Return a label for each step of the task's chain."""
    return list(map(_label, task.chain.steps if task.chain else [[task.name]]))


def position_of(task: Task) -> int:
    return task.chain.position if task.chain else 0


def marks_of(plan: Plan) -> Iterator[str]:
    """Yield how each step of the chain stands, as far as its system has said."""
    assert plan.task
    job, at, steps = plan.job, position_of(plan.task), range(len(labels_of(plan.task)))
    rerun, rest = _rerun(plan), "to come" if job.is_open else "not run"
    mark = "failed" if job.failure else rest
    if rerun and rerun.started_at:
        first = 0 if job.scope == Scope.JOB else at
        at = max([first, *(n + 1 for n in steps if rerun.has_passed(n))])
        mark = "running" if job.is_open and not job.failure else "not reported"
        mark = rest if job.scope == Scope.STEP and at > first else mark
        rest = rest if job.is_open or job.scope == Scope.STEP else "not reported"
    for position in steps:
        if position < at or job.state == State.COMPLETED:
            yield "done"
        else:
            yield mark if position == at else rest


def is_it_safe(task: Task) -> str:
    if task.chain and task.chain.safe_to_repeat:
        return "Yes. Its team has marked the task as safe to repeat."
    return "The task runs again from its beginning, so what it had already done is done again."


def task_context(plan: Plan) -> dict[str, Any]:
    if (task := plan.task) is None:
        return {}
    job, rerun, fields = plan.job, _rerun(plan), plan.fields()
    read_only = (name for name in task.in_order if name not in task.editable)
    return {
        "chain": task.chain,
        "step_label": labels_of(task)[position_of(task)],
        "tasks_onward": labels_of(task)[position_of(task) :],
        "has_started": rerun and rerun.started_at,
        "is_running_elsewhere": is_running_elsewhere(job),
        "is_on_offer": rerun and rerun.offer_at and not rerun.offers,
        "read_only": [(plan.label_of(name), as_text(fields.get(name))) for name in read_only],
    }


def _rerun(plan: Plan) -> Rerun | None:
    """Return the re-run that the job was last given, unless a report has ended it."""
    return plan.job.reruns.filter(run=plan.job.run, ended=False).defer("message").first()


def _label(tasks: Sequence[str]) -> str:
    labels = [step_label(step_of(name)) for name in tasks]
    return " + ".join(labels[:MOST_NAMED] + ["…"] * (len(labels) > MOST_NAMED))
