"""Whose job a failure is, and who may change which of its fields."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import NotAllowed
from jobs.models import Failure, Job, Rule, State
from jobs.pipelines.bound import current
from jobs.planning.contract import adopt_terms, contract_of
from jobs.planning.plan import Plan
from jobs.values import as_text


def active_rules() -> list[Rule]:
    return list(Rule.objects.filter(active=True).prefetch_related("team", "person"))


def rule_for(job: Job, failures: Sequence[Failure | None], rules: Sequence[Rule]) -> Rule | None:
    """Return the first rule that matches the job with the first of these failures that has one."""
    for failure in failures if rules else []:
        facts: dict[str, list[str | None]] = {
            "pipeline": [job.pipeline.name],
            "site": [job.page.site.name],
            "step": [failure.step if failure else None],
            "code": [failure.code if failure else None],
            # Editors may raise a job's risk, which must not free it from its pipeline's rule.
            "risk": [contract_of(job).risk, current(job.pipeline).definition.risk],
        }
        for rule in rules:
            if all(getattr(rule, name) in ["", *values] for name, values in facts.items()) and (
                not rule.path or fnmatchcase(_path_of(job), rule.path)
            ):
                return rule
    return None


def route(job: Job) -> None:
    """Give a job in repair to its rule's team or person."""
    rule = rule_for(job, [job.failure], active_rules())
    job.team, job.routed_to = (rule.team, rule.person) if rule else (None, None)
    adopt_terms(job)


def binding_rule(actor: Actor, job: Job) -> Rule | None:
    """Return the rule, if any, that binds the actor on this job.

    Until the page is next completed, neither a re-run, a failure that has no rule nor a new job
    frees it from the rule of an earlier failure.
    """
    rules = [] if actor.can(Ability.MANAGE) else active_rules()
    if not rules:
        return None
    done = job.page.jobs.filter(state=State.COMPLETED).order_by("id").last()
    failures = Failure.objects.filter(job__page=job.page_id, job__gt=done.pk if done else 0)
    causes = {failure.cause: failure for failure in failures.order_by("-id")}
    return rule_for(job, [*causes.values()] or [None], rules)


def check_may_repair(actor: Actor, job: Job) -> None:
    actor.require(Ability.REPAIR)
    rule = binding_rule(actor, job)
    if rule is None or not rule.exclusive or actor.user == rule.person:
        return
    if not (rule.team and rule.team.members.filter(username=actor.name).exists()):
        named = [f"the team {rule.team}" if rule.team else "", str(rule.person or "")]
        whose = " or ".join(filter(None, named))
        raise NotAllowed(f"This job is for {whose}, or a lead.")


def check_may_edit(actor: Actor, job: Job, fields: Collection[str]) -> None:
    rule = binding_rule(actor, job) if fields else None
    for name in fields:
        if rule and rule.fields and name not in rule.fields:
            allowed = ", ".join(rule.fields)
            raise NotAllowed(
                f"On this job editors may change only {allowed}. Ask a lead.", field=name
            )


def _path_of(job: Job) -> str:
    """Return the path that rules match.

    It is never an override, or an editor could edit a job out from under its rule.
    """
    return job.page.path or as_text(Plan.load(job).beneath().get("path"))
