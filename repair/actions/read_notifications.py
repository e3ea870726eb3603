from collections.abc import Collection

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.models import Notification


def read_notifications(actor: Actor, ids: Collection[int]) -> int:
    """Mark some of the actor's own notifications as read, and say how many were not yet."""
    actor.require(Ability.VIEW)
    return Notification.objects.filter(user=actor.user, pk__in=ids, read=False).update(read=True)
