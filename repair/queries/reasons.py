from jobs.accounts.actors import Actor
from jobs.models import Action, Event

LOOKED_AT, MOST_OFFERED, LONGEST = 2000, 8, 200
EXPLAINED = (Action.EDITED, Action.RERUN, Action.SNOOZED, Action.PAUSED, Action.ABANDONED)


def recent_reasons(actor: Actor) -> list[str]:
    """Return the reasons that this person gave last, the latest first."""
    latest = Event.objects.filter(automatic=False).order_by("-id").values("id")[:LOOKED_AT]
    own = Event.objects.filter(pk__in=latest, actor=actor.name, action__in=EXPLAINED)
    given = own.order_by("-id").values_list("reason", flat=True)
    return [reason for reason in dict.fromkeys(given) if 0 < len(reason) <= LONGEST][:MOST_OFFERED]
