"""Gathers what the job page and its fragments show."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.reported import STEPS_ELSEWHERE
from jobs.engine.preview import preview
from jobs.errors import Refusal
from jobs.models import (
    Absence,
    Action,
    Dependency,
    Job,
    Lease,
    Outcome,
    Reservation,
    Scope,
    State,
    WriteIntent,
)
from jobs.pipelines.bound import step_label
from jobs.pipelines.schema import DEPLOY
from jobs.planning import unsent
from jobs.planning.plan import Plan
from jobs.policy.reviewers import standings
from jobs.policy.routing import binding_rule, check_may_repair, repairers_of
from jobs.publishing.deploys import undeployed
from jobs.sdk import Problem
from repair.actions.base import check_claim, check_open, is_running_elsewhere
from repair.actions.make_canonical import original_of
from repair.actions.overrides import cleaned, with_edits
from repair.actions.take_url import check_may_move, wanted_path
from repair.forms.repair import RepairForm
from repair.forms.suggestions import template_fix
from repair.presenters.buttons import buttons_for
from repair.presenters.reader import reader_html
from repair.presenters.status import Status, is_it_safe, status_of, strip_of
from repair.presenters.tasks import task_context

STOPPED = (State.PAUSED, State.ABANDONED)
STOPS = (
    Action.REVISED,
    Action.SNOOZED,
    Action.PAUSED,
    Action.BLOCKED,
    Action.ABANDONED,
    Action.REJECTED,
)


@dataclass(frozen=True)
class UrlWait:
    """A job in repair is going to run again by itself, once another page is out of its way."""

    holder: Job | None
    """The job that moves the other page. None once that page has let go."""


def _url_wait(job: Job) -> UrlWait | None:
    if not (job.in_repair and job.failure and job.failure.reservation_id):
        return None
    wanted = Reservation.objects.filter(pk=job.failure.reservation_id).first()
    if wanted and wanted.released_at:
        return UrlWait(None)
    if wanted is None or wanted.promised_to_id != job.page_id:
        return None
    holder = Job.objects.filter(page=wanted.page_id).newest()
    if holder.is_open:
        return UrlWait(holder)
    wanted.refresh_from_db()  # That job may have let go and closed since the first look.
    return UrlWait(None) if wanted.released_at else None


def status_context(plan: Plan, actor: Actor) -> dict[str, Any]:
    job = plan.job
    passed = (attempt for attempt in plan.latest.values() if attempt.outcome == Outcome.SUCCEEDED)
    stops = job.events.filter(action__in=STOPS)
    url_wait = _url_wait(job)
    url_wait = None if url_wait and unsent.authors(job) else url_wait
    return {
        "job": job,
        "status": Status("Waiting for the other page", "busy") if url_wait else status_of(job),
        "url_wait": url_wait,
        "page": job.page,
        "elsewhere": plan.pipeline.site.runs_elsewhere,
        "strip": strip_of(plan),
        "step_label": step_label(job.step),
        "safe": is_it_safe(plan),
        "lease": Lease.objects.filter(job=job).first(),
        "unsettled": WriteIntent.objects.filter(page=job.page, deploy=None).exists(),
        "undeployed": plan.pipeline.site.deploy
        and undeployed().filter(site=job.page.site_id, site__pages__intent__job=job).first(),
        "awaits_deploy": job.step == DEPLOY and job.waiting_on,
        "dependency": job.waiting_on and Dependency.objects.filter(name=job.waiting_on).first(),
        "stopped_by": None if job.state not in STOPPED else stops.order_by("id").last(),
        "may_review": job.state == State.AWAITING_REVIEW
        and any(actor.name in each.approvers for each in standings(plan).values()),
        "disputed": [plan.label_of(n) for n, each in plan.overrides.items() if each.is_disputed],
        "absence": Absence.objects.undecided().filter(page=job.page_id).first(),
        "warnings": [warning for attempt in passed for warning in attempt.warnings],
        "may_repair": actor.can(Ability.REPAIR),
        **task_context(plan),
    }


def plan_context(form: RepairForm, actor: Actor) -> dict[str, Any]:
    """Work out what each button would do with the values in the form. Nothing is stored."""
    values, problems = {}, []
    for name, value in form.values.items():
        try:
            values[name] = cleaned(form.plan, name, value)
        except Refusal as refusal:
            problems.append(Problem("invalid_field", str(refusal), name))
    plan, edited = with_edits(form.plan, values, form.resets), bool(form.values or form.resets)
    approved = [gate for gate in plan.pipeline.gates if form.plan.is_approved(gate)]
    context: dict[str, Any] = {
        "job": plan.job,
        "edited": edited,
        "buttons": buttons_for(plan, actor, edited=edited),
        "onward": [step for step in plan.rerun(Scope.ONWARD) if step.name not in STEPS_ELSEWHERE],
        "approved": approved,
        "lapsing": [gate for gate in approved if not plan.is_approved(gate)],
    }
    if plan.task:
        context |= task_context(plan) | {"still_failing": problems}
    elif plan.job.is_open:
        result, refused = preview(plan), {problem.field for problem in problems}
        problems += [problem for problem in result.problems if problem.field not in refused]
        html = reader_html(result.content)
        context |= {"preview": result, "still_failing": problems, "reader_html": html}
    return context


def ownership_context(plan: Plan, actor: Actor) -> dict[str, Any]:
    """Work out what the actor may do with the job.

    The actions' own checks decide, so the two agree.
    """
    job, why_not, holder = plan.job, "", None
    try:
        check_open(job)
        check_may_repair(actor, job)
        check_claim(job, actor)
    except Refusal as refusal:
        why_not = str(refusal)
    if wanted := wanted_path(job):
        with suppress(Refusal):
            check_may_move(actor, job, wanted.page.jobs.newest())
            holder = wanted.page
    rule = binding_rule(actor, job)
    return {
        "may_edit": not why_not,
        "why_not": why_not,
        "editable": [] if is_running_elsewhere(job) else (rule and rule.fields) or None,
        "may_release": job.claimed_by == actor.user or actor.can(Ability.MANAGE),
        "colleagues": [
            user for user in repairers_of([job]) if user not in (actor.user, job.claimed_by)
        ],
        "lesser_holder": holder,
        "original": original_of(job),
        "template_fix": template_fix(plan),
    }
