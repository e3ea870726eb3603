from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.models import Team, User
from jobs.accounts.roles import Ability
from jobs.engine.claims import reassign
from jobs.errors import Refusal, did_you_mean
from jobs.models import Action, Pipeline, Rule, Site
from jobs.models.event import changes_between
from jobs.models.history import sign
from jobs.pipelines.explain import parse
from jobs.pipelines.schema import RuleDefinition
from jobs.pipelines.validation import check_name
from jobs.policy.routing import why_excluded
from jobs.sdk.codes import CATALOGUE
from jobs.values import Fields
from repair.actions import set_up
from repair.actions.base import checked_reason
from repair.queries.lookups import user_named


@transaction.atomic
def save_rule(
    actor: Actor, name: str, data: Fields, *, reason: str, seen: Fields | None = None
) -> bool:
    """Create or update a rule, and say whether it changed. Open jobs are reassigned."""
    actor.require(Ability.MANAGE)
    reason = checked_reason(reason)
    check_name(name, "rule")
    wanted = parse(RuleDefinition, data, f"rule.{name}")
    _check_names(name, wanted)

    rule = Rule.objects.select_for_update().filter(name=name).first() or Rule(name=name)
    if not rule.pk:
        set_up.check_no_twin(name, "rule", Rule.objects.values_list("name", flat=True))
    before = definition_of(rule) if rule.pk else {}
    set_up.check_as_seen(f"rule {name}", before, seen)
    changes = changes_between(before, wanted.model_dump())
    if not changes:
        return False
    for key, value in wanted.model_dump(exclude={"team", "person"}).items():
        setattr(rule, key, value)
    rule.team = Team.objects.filter(name=wanted.team).first()
    if wanted.person != str(rule.person or ""):
        rule.person = _repairer(name, wanted.person) if wanted.person else None
    sign(rule, actor, reason)
    rule.save()
    set_up.log_saved(Action.RULE_SAVED, actor, f"rule {name}", reason, changes)
    if not actor.applies_a_file:
        reassign(actor)
    return True


def _repairer(rule: str, name: str) -> User:
    if why := why_excluded(user := user_named(name), None):
        raise Refusal(f"The rule {rule} cannot give jobs to {name}. {why}")
    return user


def definition_of(rule: Rule) -> Fields:
    columns = {key: getattr(rule, key) for key in RuleDefinition.model_fields}
    return columns | {"team": str(rule.team or ""), "person": str(rule.person or "")}


def _check_names(name: str, rule: RuleDefinition) -> None:
    """Refuse a rule that names something unknown, or is exclusive to nobody.

    A misspelt condition would match nothing, and so protect nothing.
    """
    for key, known in [
        ("pipeline", Pipeline.objects.values_list("name", flat=True)),
        ("site", Site.objects.values_list("name", flat=True)),
        ("team", Team.objects.values_list("name", flat=True)),
        ("code", CATALOGUE),
    ]:
        if (given := getattr(rule, key)) and given not in known:
            raise Refusal(
                f"The rule {name} names the unknown {key} “{given}”.{did_you_mean(given, known)}"
            )
    if rule.exclusive and not (rule.team or rule.person):
        raise Refusal(f"The rule {name} is exclusive, so it needs a team or a person.")
