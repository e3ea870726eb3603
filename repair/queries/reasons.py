from jobs.accounts.actors import Actor
from jobs.models import Action, Event

LOOKED_AT, MOST_OFFERED, LONGEST = 200, 8, 200
EXPLAINED = (Action.EDITED, Action.RERUN, Action.SNOOZED, Action.PAUSED, Action.ABANDONED)


def recent_reasons(actor: Actor) -> list[str]:
    """Return the reasons that this person gave last, the latest first."""
    latest = Event.objects.filter(automatic=False, actor=actor.name).order_by("-id")[:LOOKED_AT]
    given = (why for action, why in latest.values_list("action", "reason") if action in EXPLAINED)
    return [reason for reason in dict.fromkeys(given) if 0 < len(reason) <= LONGEST][:MOST_OFFERED]
