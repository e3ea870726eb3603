"""Gathers what the job page and its fragments show."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.plan import Plan
from jobs.errors import Refusal
from jobs.models import Action, Dependency, Lease, Outcome, Override, Scope, State, WriteIntent
from jobs.pipelines.bound import step_label
from jobs.policy.reviewers import may_decide
from repair.actions.overrides import cleaned
from repair.forms.repair import RepairForm
from repair.presenters.buttons import buttons_for
from repair.presenters.status import is_it_safe, strip_of

STOPPED = (State.PAUSED, State.ABANDONED)
STOPS = (Action.PAUSED, Action.BLOCKED, Action.ABANDONED, Action.REJECTED)


def status_context(plan: Plan, actor: Actor) -> dict[str, Any]:
    job = plan.job
    passed = (attempt for attempt in plan.latest.values() if attempt.outcome == Outcome.SUCCEEDED)
    stops = job.events.filter(action__in=STOPS)
    return {
        "job": job,
        "page": job.page,
        "strip": strip_of(plan),
        "step_label": step_label(job.step),
        "safe": is_it_safe(job),
        "lease": Lease.objects.filter(job=job).first(),
        "unsettled": WriteIntent.objects.filter(page=job.page).exists(),
        "dependency": job.waiting_on and Dependency.objects.filter(name=job.waiting_on).first(),
        "stopped_by": None if job.state not in STOPPED else stops.order_by("id").last(),
        "may_review": any(may_decide(actor, gate) for gate in plan.pending_gates()),
        "warnings": [warning for attempt in passed for warning in attempt.warnings],
        "may_repair": actor.can(Ability.REPAIR),
    }


def plan_context(form: RepairForm, actor: Actor) -> dict[str, Any]:
    """What each button would do with the values in the form. Nothing is stored."""
    kept = {name: each for name, each in form.plan.overrides.items() if name not in form.resets}
    plan = replace(form.plan, overrides=kept)
    for name, value in form.values.items():
        if name not in form.resets:
            with suppress(Refusal):  # Saving will say what is wrong with it.
                kept[name] = Override(field=name, value=cleaned(plan, name, value))
    approved = [gate for gate in plan.pipeline.gates if form.plan.is_approved(gate)]
    return {
        "job": plan.job,
        "buttons": buttons_for(plan, actor, edited=bool(form.values or form.resets)),
        "onward": plan.rerun(Scope.ONWARD),
        "approved": approved,
        "lapsing": [gate for gate in approved if not plan.is_approved(gate)],
    }
