from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.models import Team
from jobs.accounts.roles import Ability
from jobs.engine.claims import reassign
from jobs.models import Action, Event
from jobs.models.event import changes_between
from jobs.pipelines.explain import parse
from jobs.pipelines.schema import TeamDefinition
from jobs.pipelines.validation import check_name
from jobs.values import Fields
from repair.actions.base import checked_reason
from repair.queries.lookups import user_named


@transaction.atomic
def save_team(actor: Actor, name: str, data: Fields, *, reason: str, alone: bool = True) -> bool:
    """Create a team or set its members, and say whether it changed. `alone` is as for a rule."""
    actor.require(Ability.OPERATE)
    reason = checked_reason(reason)
    check_name(name, "team")
    members = sorted(set(parse(TeamDefinition, data, f"team.{name}").members))
    team, created = Team.objects.select_for_update(no_key=True).get_or_create(name=name)
    before = {} if created else {"members": sorted(user.username for user in team.members.all())}
    if changes := changes_between(before, {"members": members}):
        team.members.set(user_named(member) for member in members)
        Event.log(Action.TEAM_SAVED, actor, subject=f"team {name}", reason=reason, changes=changes)
        if alone:
            reassign(actor)
    return bool(changes)
