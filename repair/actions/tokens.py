from django.conf import settings
from django.db import transaction
from django.utils import timezone

from jobs.accounts import tokens
from jobs.accounts.actors import Actor
from jobs.accounts.models import Token, User
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Event
from repair.actions.base import checked_reason

MOST_DAYS = 3650


@transaction.atomic
def issue_token(
    actor: Actor, user: User | None, pipeline: str = "", days: int | None = None
) -> str:
    actor.require(Ability.OPERATE)
    if (days := days or settings.MENDERY_TOKEN_DAYS) > MOST_DAYS:
        raise Refusal(f"A token that expires can last {MOST_DAYS:,} days at most.")
    token, text = tokens.issue(user, pipeline, days)
    until = f"Until {token.expires_at:%Y-%m-%d %H:%M} UTC." if token.expires_at else ""
    Event.log(Action.TOKEN_ISSUED, actor, subject=f"token {token}", reason=until)
    return text


@transaction.atomic
def revoke_token(actor: Actor, token: Token, *, reason: str) -> None:
    """Revoke an API token. Anyone may revoke their own."""
    if token.user is None or token.user != actor.user:
        actor.require(Ability.OPERATE)
    revoke(actor, token, checked_reason(reason))


def revoke(actor: Actor, token: Token, reason: str) -> None:
    """Revoke a token, for an action that has checked the actor's right to that."""
    if not Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        raise Refusal(f"The token {token} is revoked already.")
    Event.log(Action.TOKEN_REVOKED, actor, subject=f"token {token}", reason=reason)
