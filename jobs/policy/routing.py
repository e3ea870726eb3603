"""Whose job a failure is, and who may change which of its fields."""

from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from django.db.models import QuerySet

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import ROLES_WITH, Ability
from jobs.errors import NotAllowed, Refusal
from jobs.models import Failure, Job, Rule, State, sets
from jobs.pipelines.bound import current
from jobs.planning.contract import contract_of
from jobs.planning.plan import Plan
from jobs.values import as_text


def active_rules() -> list[Rule]:
    return sets.once(Rule, "active", _read_rules)


def _read_rules() -> list[Rule]:
    return list(Rule.objects.filter(active=True).prefetch_related("team__members", "person"))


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


def routing_rule(job: Job) -> Rule | None:
    """Return the rule of the job's failure, or else an exclusive one that still binds its page."""
    rules = active_rules()
    return rule_for(job, [job.failure], rules) or _exclusive_rule(job, rules)


def binding_rule(actor: Actor, job: Job) -> Rule | None:
    """Return the rule, if any, that binds the actor on this job."""
    return None if actor.can(Ability.MANAGE) else _rule_of_page(job, active_rules())


def check_may_repair(actor: Actor, job: Job) -> None:
    actor.require(Ability.REPAIR)
    rule = binding_rule(actor, job)
    if rule and not _admits(rule, actor):
        raise NotAllowed(f"This job is for {_whose(rule)}.")


def why_excluded(user: User, job: Job | None, rules: Sequence[Rule] | None = None) -> str:
    """Say why a person may not repair this job, or with None any job. It is "" if they may."""
    if not user.is_active:
        return f"The account {user} is deactivated."
    if Ability.REPAIR not in user.abilities:
        return f"{user} has no role that may repair jobs."
    rule = job and _exclusive_rule(job, active_rules() if rules is None else rules)
    if rule and not _admits(rule, Actor.of(user)):
        return f"The rule {rule} keeps this job for {_whose(rule)}."
    return ""


def check_may_be_given(user: User, job: Job | None, *, field: str = "") -> None:
    if why := why_excluded(user, job):
        raise Refusal(f"It cannot go to {user}. {why}", field=field)


def repairers() -> QuerySet[User]:
    """Return the active people whose roles let them repair jobs, by name."""
    people = User.objects.filter(is_active=True, groups__name__in=ROLES_WITH[Ability.REPAIR])
    return people.distinct().order_by("username")


def repairers_of(jobs: Iterable[Job]) -> list[User]:
    """List those who may repair at least one of these jobs, by name."""
    rules, keeping = active_rules(), set[Rule]()
    for job in jobs:
        if (rule := _exclusive_rule(job, rules)) is None:
            return list(repairers())
        keeping.add(rule)
    people = repairers().prefetch_related("groups")
    return [user for user in people if any(_admits(rule, Actor.of(user)) for rule in keeping)]


def check_may_edit(actor: Actor, job: Job, fields: Collection[str]) -> None:
    rule = binding_rule(actor, job) if fields else None
    for name in fields:
        if rule and rule.fields and name not in rule.fields:
            allowed = ", ".join(rule.fields)
            raise NotAllowed(
                f"On this job editors may change only {allowed}. Ask a lead.", field=name
            )


def _rule_of_page(job: Job, rules: Sequence[Rule]) -> Rule | None:
    """Return the rule that binds editors on this job.

    Until the page is next completed, neither a re-run, a failure that has no rule nor a new job
    frees it from the rule of an earlier failure.
    """
    if not rules:
        return None
    done = job.page.jobs.filter(state=State.COMPLETED).order_by("id").last()
    failures = Failure.objects.filter(job__page=job.page_id, job__gt=done.pk if done else 0)
    causes = {failure.cause: failure for failure in failures.order_by("-id")}
    return rule_for(job, [*causes.values()] or [None], rules)


def _exclusive_rule(job: Job, rules: Sequence[Rule]) -> Rule | None:
    rule = _rule_of_page(job, rules) if any(each.exclusive for each in rules) else None
    return rule if rule and rule.exclusive else None


def _admits(rule: Rule, actor: Actor) -> bool:
    if not rule.exclusive or actor.can(Ability.MANAGE) or actor.user == rule.person:
        return True
    return bool(rule.team and actor.user and actor.user in rule.team.members.all())


def _whose(rule: Rule) -> str:
    named = [f"the team {rule.team}" if rule.team else "", str(rule.person or "")]
    return f"{' or '.join(filter(None, named))}, or a lead"


def _path_of(job: Job) -> str:
    """Return the path that rules match.

    It is never an override, or an editor could edit a job out from under its rule.
    """
    if job.page.path or job.pk is None:  # A job that is being opened has derived nothing yet.
        return job.page.path
    return as_text(Plan.load(job).beneath().get("path"))
