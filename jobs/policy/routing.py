"""Whose job a failure is, and who may change which of its fields."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.plan import Plan
from jobs.errors import NotAllowed
from jobs.models import Job, Rule
from jobs.policy.contract import adopt_terms, contract_of
from jobs.values import as_text


def rule_for(job: Job) -> Rule | None:
    """A job that has been re-run or paused still goes by its last failure."""
    rules = list(Rule.objects.filter(active=True).select_related("team", "person"))
    if not rules:
        return None
    failure = job.failure or job.failures.order_by("id").last()
    facts = {
        "pipeline": job.pipeline.name,
        "site": job.page.site.name,
        "step": failure and failure.step,
        "code": failure and failure.code,
        "risk": contract_of(job).risk,
    }
    for rule in rules:
        if all(getattr(rule, name) in ("", fact) for name, fact in facts.items()) and (
            not rule.path or fnmatchcase(_path_of(job), rule.path)
        ):
            return rule
    return None


def route(job: Job) -> None:
    """Give a job in repair to its rule's team or person."""
    rule = rule_for(job)
    job.team, job.routed_to = (rule.team, rule.person) if rule else (None, None)
    adopt_terms(job)


def binding_rule(actor: Actor, job: Job) -> Rule | None:
    return None if actor.can(Ability.MANAGE) else rule_for(job)


def check_may_repair(actor: Actor, job: Job) -> None:
    actor.require(Ability.REPAIR)
    rule = binding_rule(actor, job)
    if rule is None or not rule.exclusive or actor.user == rule.person:
        return
    if not (rule.team and rule.team.members.filter(username=actor.name).exists()):
        named = [f"the team {rule.team}" if rule.team else "", str(rule.person or "")]
        whose = " or ".join(filter(None, named))
        raise NotAllowed(f"This job is for {whose}, or a lead.")


def check_may_edit(actor: Actor, job: Job, fields: Iterable[str]) -> None:
    rule = binding_rule(actor, job)
    for name in fields:
        if rule and rule.fields and name not in rule.fields:
            allowed = ", ".join(rule.fields)
            raise NotAllowed(
                f"On this job editors may change only {allowed}. Ask a lead.", field=name
            )


def _path_of(job: Job) -> str:
    """Not an override, or an editor could edit a job out from under its rule."""
    return job.page.path or as_text(Plan.load(job).beneath().get("path"))
