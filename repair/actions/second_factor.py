"""Sets up and removes a person's authenticator and recovery codes, which django-allauth checks."""

from allauth.core import ratelimit
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from cryptography.fernet import InvalidToken
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import get_random_string

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Ability
from jobs.errors import Conflict, Refusal
from jobs.models import Action, Event
from jobs.pipelines.credentials import cipher
from repair.actions.base import checked_reason

RECOVERY_CODES = 10
UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyz23456789"
OTHER_KEY = (
    "Your second factor was encrypted with a key that this machine does not have. "
    "An engineer must remove it, or give Mendery that key."
)


class Adapter(DefaultMFAAdapter):  # type: ignore[misc]
    """Encrypts the secrets like typed credentials, so that no backup holds them in clear."""

    def encrypt(self, text: str) -> str:
        return cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return cipher().decrypt(encrypted_text).decode()
        except InvalidToken:
            raise Refusal(OTHER_KEY) from None


@transaction.atomic
def add_second_factor(user: User, secret: str) -> list[str]:
    """Keep the secret that the person has given a code for, and return their recovery codes."""
    user.second_factor_since = timezone.now()
    without = User.objects.filter(pk=user.pk, second_factor_since=None)
    if not without.update(second_factor_since=user.second_factor_since):
        raise Conflict("This account has a second factor already.")
    data = {"secret": Adapter().encrypt(secret)}
    Authenticator.objects.create(user=user, type=Authenticator.Type.TOTP, data=data)
    Event.log(Action.FACTOR_ADDED, Actor.of(user), subject=f"user {user}")
    return _new_recovery_codes(user)


@transaction.atomic
def renew_recovery_codes(user: User) -> list[str]:
    _lock_with_factor(user)
    Event.log(Action.CODES_RENEWED, Actor.of(user), subject=f"user {user}")
    return _new_recovery_codes(user)


@transaction.atomic
def remove_second_factor(actor: Actor, user: User, *, reason: str) -> None:
    """Remove a second factor: one's own after giving a code, or anyone's as an engineer."""
    if user != actor.user:
        actor.require(Ability.OPERATE)
    _lock_with_factor(user)
    User.objects.filter(pk=user.pk).update(second_factor_since=None)
    Authenticator.objects.filter(user=user).delete()
    # The wrong codes that were tried for this one must not count against the next.
    ratelimit.clear(HttpRequest(), action="login_failed", key=f"mfa-auth-user-{user.pk}")
    Event.log(Action.FACTOR_REMOVED, actor, subject=f"user {user}", reason=checked_reason(reason))


def recovery_codes_left(user: User) -> int:
    kept = Authenticator.objects.filter(user=user, type=Authenticator.Type.RECOVERY_CODES).first()
    return len(kept.data["migrated_codes"]) if kept else 0


def locked_out() -> list[User]:
    """List those whose second factor cannot be read, as after a restore on another machine."""
    found = []
    for each in Authenticator.objects.filter(type=Authenticator.Type.TOTP, user__is_active=True):
        try:
            Adapter().decrypt(each.data["secret"])
        except Refusal:
            found.append(each.user)
    return found


def _lock_with_factor(user: User) -> None:
    if not User.objects.select_for_update(no_key=True).get(pk=user.pk).second_factor_since:
        raise Refusal(f"{user} has no second factor.")


def _new_recovery_codes(user: User) -> list[str]:
    """Make codes of our own, which are longer than allauth's eight digits."""
    codes = [get_random_string(12, UNMISTAKABLE) for _ in range(RECOVERY_CODES)]
    data = {"migrated_codes": list(map(Adapter().encrypt, codes))}
    kind = Authenticator.Type.RECOVERY_CODES
    Authenticator.objects.update_or_create(user=user, type=kind, defaults={"data": data})
    return [f"{code[:4]}-{code[4:8]}-{code[8:]}" for code in codes]
