"""Runs a job's quick steps on proposed values, in memory. Nothing is stored and nothing is sent."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from jobs.engine import limits, records
from jobs.models import Job, Outcome, Page, Scope
from jobs.pipelines.bound import BoundStep
from jobs.planning.plan import Plan
from jobs.sdk import Content, Problem
from jobs.values import Value


@dataclass
class Preview:
    fields: dict[str, Value]
    content: Content
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unchecked: list[BoundStep] = field(default_factory=list)
    """Steps before publishing that must run, but cannot be tried here."""
    tried: list[str] = field(default_factory=list)
    missing_output: BoundStep | None = None
    """An unchecked step that comes before any problem, and whose output might prevent them."""

    @property
    def passes(self) -> bool:
        return not self.problems


@dataclass
class _DryHost:
    page: Page
    dry_run: bool = True

    def transaction(self) -> AbstractContextManager[Job]:
        raise RuntimeError("A step that can be previewed must not write.")

    def on_record(self, work: Callable[[Job], None]) -> None:
        """Do nothing: a preview is not recorded."""

    def check_lease(self) -> None:
        """Do nothing: a preview has no lease."""

    def report(self, fraction: float | None, note: str) -> None:
        """Do nothing: nobody watches a preview's progress."""


def preview(plan: Plan, *, as_queued: bool = False, as_far_as: str = "") -> Preview:
    """Preview a re-run onward or, with `as_queued`, the run that the job has been given.

    It goes on past a failure where it can, so that an editor sees every problem at once.
    """
    plan = replace(plan, latest=dict(plan.latest), outputs=dict(plan.outputs))
    job, problems, warnings, unchecked = plan.job, list[Problem](), list[str](), list[BoundStep]()
    tried, missing_output = [], None
    steps, scope = plan.pipeline.steps, job.scope if as_queued else Scope.ONWARD
    if (last := job.stop_after if as_queued else as_far_as) in plan.pipeline.step_names:
        steps = steps[: plan.pipeline.step_names.index(last) + 1]
    for step in steps:
        if step.gate or plan.is_fresh(step, run=job.run + 1, scope=scope):
            continue
        if refusal := limits.beyond_contract(plan, step):
            problems += refusal.problems
        if step.publishes:
            break
        if not step.previewable:
            unchecked.append(step)
            if step.writes and not (problems or missing_output):
                missing_output = step
            continue
        call = records.new_call(plan, step, worker="preview")
        context = plan.context_for(step, _DryHost(job.page))
        call.execute(context, unsettled=False)
        plan.note(call.attempt, call.output)
        tried.append(step.name)
        warnings += context.warnings
        if call.error:
            problems += call.error.problems
            if step.name in ("draft", "fill"):
                break  # With no text, every later check would fail for that one reason.

    fields = plan.fields()
    first = {(p.code, p.field, p.line): p for p in reversed(problems)}
    distinct = [p for p in problems if first[p.code, p.field, p.line] is p]
    return Preview(
        fields, plan.content_of(fields), distinct, warnings, unchecked, tried, missing_output
    )


def fields_to_be(plan: Plan) -> dict[str, Value]:
    """Return the values in force, with derived ones as a run would now work them out.

    Otherwise a person who has saved a fix would go on to edit the text from before it.
    """
    fields, job = plan.fields(), plan.job
    deriving = [s for s in plan.pipeline.steps if s.previewable and plan.outputs.get(s.name)]
    is_outdated = job.is_open and any(
        not plan.is_fresh(step, run=job.run + 1, scope=Scope.ONWARD)
        for step in deriving
        if plan.latest[step.name].outcome == Outcome.SUCCEEDED and step.declared.carries_over
    )
    fresh = preview(plan, as_far_as=deriving[-1].name).fields if is_outdated else {}
    return {name: fresh.get(name, value) for name, value in fields.items()}
