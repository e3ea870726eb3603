from collections.abc import Collection

from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.models import Mail, User
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Event
from jobs.models.event import changes_between


@transaction.atomic
def choose_mail(actor: Actor, wanted: Collection[str]) -> None:
    """Set what the actor gets by email."""
    actor.require(Ability.VIEW)
    if actor.user is None or not set(wanted) <= set(Mail.values):
        raise Refusal(f"A person chooses among: {', '.join(Mail.values)}.", field="wanted")
    chosen = [each for each in Mail.values if each in wanted]
    User.objects.filter(pk=actor.user.pk).update(mail=chosen)
    if changes := changes_between({"mail": actor.user.wanted_mail}, {"mail": chosen}):
        Event.log(Action.MAIL_CHOSEN, actor, subject=f"user {actor.name}", changes=changes)
