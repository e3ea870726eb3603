from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.models import Team
from jobs.accounts.roles import Ability
from jobs.engine.claims import reassign
from jobs.models import Action
from jobs.models.event import changes_between
from jobs.pipelines.explain import parse
from jobs.pipelines.schema import TeamDefinition
from jobs.pipelines.validation import check_name
from jobs.values import Fields
from repair.actions import set_up
from repair.actions.base import checked_reason
from repair.queries.lookups import user_named


@transaction.atomic
def save_team(
    actor: Actor, name: str, data: Fields, *, reason: str, seen: Fields | None = None
) -> bool:
    """Create a team or set its members, and say whether it changed."""
    actor.require(Ability.MANAGE)
    reason = checked_reason(reason)
    check_name(name, "team")
    members = sorted(set(parse(TeamDefinition, data, f"team.{name}").members))
    team, created = Team.objects.select_for_update(no_key=True).get_or_create(name=name)
    if created:
        set_up.check_no_twin(name, "team", Team.objects.values_list("name", flat=True))
    before = {} if created else team.definition
    set_up.check_as_seen(f"team {name}", before, seen)
    if changes := changes_between(before, {"members": members}):
        staying = team.members.filter(username__in=members)
        joining = (user_named(each) for each in members if each not in before.get("members", ()))
        team.members.set([*staying, *joining])
        set_up.log_saved(Action.TEAM_SAVED, actor, f"team {name}", reason, changes)
        if not actor.applies_a_file:
            reassign(actor)
    return bool(changes)
