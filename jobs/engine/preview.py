"""Runs a job's quick steps on proposed values, in memory. Nothing is stored and nothing is sent."""

from collections.abc import Callable, MutableMapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import dropwhile

from jobs.engine import limits, records
from jobs.engine.calls import Call
from jobs.engine.time_limit import sharing_the_watchdog
from jobs.models import Job, Outcome, Page, Reservation, Scope
from jobs.pipelines.bound import BoundStep
from jobs.planning.plan import Plan
from jobs.sdk import Content, Problem
from jobs.sdk.context import Wish
from jobs.values import Value

Claims = MutableMapping[str, Reservation]
"""By their keys: the reservations that pages would hold, had they been run and not only tried."""


@dataclass
class Preview:
    plan: Plan
    """With what the steps that were tried have written."""
    fields: dict[str, Value]
    content: Content
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unchecked: list[BoundStep] = field(default_factory=list)
    """Steps before publishing that must run, but cannot be tried here."""
    tried: list[str] = field(default_factory=list)
    missing_output: BoundStep | None = None
    """An unchecked step that comes before any problem, and whose output might prevent them."""
    address: str = ""
    awaited_path: str = ""
    """Where a page must be live first, if that is the problem."""

    @property
    def passes(self) -> bool:
        return not self.problems


@dataclass
class DryHost:
    page: Page
    claims: Claims | None = None
    dry_run: bool = True
    presumes: bool = False

    def transaction(self) -> AbstractContextManager[Job]:
        raise RuntimeError("A step that can be previewed must not write.")

    def on_record(self, work: Callable[[Job], None]) -> None:
        """Do nothing: a preview is not recorded."""

    def wish(self, wish: Wish) -> None:
        """Do nothing: a preview gets nothing for itself."""

    def check_lease(self) -> None:
        """Do nothing: a preview has no lease."""

    def report(self, fraction: float | None, note: str) -> None:
        """Do nothing: nobody watches a preview's progress."""


@sharing_the_watchdog()
def preview(
    plan: Plan, *, as_queued: bool = False, as_far_as: str = "", claims: Claims | None = None
) -> Preview:
    """Preview a re-run onward or, with `as_queued`, the run that the job has been given.

    It goes on past a failure where it can, so that an editor sees every problem at once. With
    `claims` it is one of many runs: it stops where a run would, and adds what it would reserve.
    """
    plan = _scratch(plan)
    job, problems, warnings, unchecked = plan.job, list[Problem](), list[str](), list[BoundStep]()
    tried, missing_output, awaited = [], None, ""
    steps, scope = plan.pipeline.steps, job.scope if as_queued else Scope.ONWARD
    if (last := job.stop_after if as_queued else as_far_as) in plan.pipeline.step_names:
        steps = steps[: plan.pipeline.step_names.index(last) + 1]
    for step in steps:
        if step.gate or plan.is_fresh(step, run=job.run + 1, scope=scope):
            continue
        if refusal := limits.objection_but_for_gates(plan, step):
            problems += refusal.problems
        if step.publishes or (problems and claims is not None):
            break
        if not step.previewable:
            unchecked.append(step)
            if step.writes and not (problems or missing_output):
                missing_output = step
            continue
        call = _try(plan, step, claims)
        tried.append(step.name)
        warnings += call.attempt.warnings
        if call.error:
            problems += call.error.problems
            awaited = awaited or call.error.awaited_path or ""
            if step.name in ("draft", "fill"):
                break  # With no text, every later check would fail for that one reason.

    fields = plan.fields()
    first = {(p.code, p.field, p.line): p for p in reversed(problems)}
    distinct = [p for p in problems if first[p.code, p.field, p.line] is p]
    content, address = plan.content_of(fields), plan.address_of(fields)
    return Preview(
        plan,
        fields,
        content,
        distinct,
        warnings,
        unchecked,
        tried,
        missing_output,
        address,
        awaited,
    )


@sharing_the_watchdog()
def failing_ahead(plan: Plan) -> Call | None:
    """Try the checks that stand behind a job's gates, and return the first call that fails.

    Nobody should read a page that cannot go live as it is.
    """
    plan, job = _scratch(plan), plan.job
    for step in dropwhile(lambda step: not step.gate, plan.pipeline.steps):
        if step.gate or plan.is_fresh(step, run=job.run, scope=job.scope):
            continue
        if not step.quick or step.declared.effects:
            break
        call = _try(plan, step)
        if objection := limits.objection_but_for_gates(plan, step):
            call.fail(objection)
        if call.error:
            return call
    return None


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


def _scratch(plan: Plan) -> Plan:
    return replace(plan, latest=dict(plan.latest), outputs=dict(plan.outputs))


def _try(plan: Plan, step: BoundStep, claims: Claims | None = None) -> Call:
    inputs = plan.inputs(step)
    call = records.new_call(plan, step, "preview", inputs)
    context = plan.context_for(step, DryHost(plan.job.page, claims), inputs)
    call.execute(context, unsettled=False)
    call.attempt.warnings = context.warnings
    plan.note(call.attempt, call.output)
    return call
