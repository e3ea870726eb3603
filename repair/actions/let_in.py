from django.db import transaction

from jobs.accounts import links
from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Ability
from jobs.models import Action, Event
from repair.actions.base import checked_reason
from repair.alerts.wording import whole_url


@transaction.atomic
def let_in(actor: Actor, user: User, *, reason: str) -> str:
    """Return a link by which a person signs in while the provider is down."""
    actor.require(Ability.OPERATE)
    Event.log(Action.LET_IN, actor, subject=f"user {user}", reason=checked_reason(reason))
    return whole_url(links.let_in_path_for(user))
