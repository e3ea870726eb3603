from collections.abc import Collection

from axes.utils import reset as forget_failed_sign_ins
from django.contrib.auth.models import Group
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Ability, Role, abilities_of
from jobs.engine.claims import reassign
from jobs.errors import Refusal
from jobs.models import Action, Event
from jobs.models.event import Change, changes_between
from jobs.values import Fields
from repair.actions.base import checked_reason
from repair.actions.tokens import revoke_token


@transaction.atomic
def save_user(
    actor: Actor, user: User, *, roles: Collection[str], reason: str, password: str | None = None
) -> User:
    """Save a new or edited user with exactly these roles. A new one needs a password or a link."""
    actor.require(Ability.OPERATE)
    reason = checked_reason(reason)
    if user == actor.user and not (user.is_active and Role.ENGINEER in roles):
        raise Refusal("You would lock yourself out. Ask another engineer to do this.")
    try:
        user.full_clean(exclude=["password"])
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from error
    if password is not None:
        set_password(user, password)
    elif not (user.password and user.is_active):
        user.set_unusable_password()  # That also ends their sessions and links for good.

    stored = User.objects.filter(pk=user.pk).first()
    before = _audited(stored, stored.roles) if stored else {}
    changes = changes_between(before, _audited(user, roles))
    if password is not None and stored:
        changes.append(Change(field="password", old="(hidden)", new="(changed)"))
    user.save()
    user.groups.set(Group.objects.get_or_create(name=Role(role))[0] for role in roles)
    if changes:
        Event.log(Action.USER_SAVED, actor, subject=f"user {user}", reason=reason, changes=changes)
    if stored and stored.abilities != abilities_of(roles if user.is_active else ()):
        reassign(actor)
    if stored and stored.is_active and not user.is_active:
        _offboard(actor, user)
    return user


def set_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from error
    user.set_password(password)
    forget_failed_sign_ins(username=user.username)


def _offboard(actor: Actor, user: User) -> None:
    for token in user.tokens.filter(revoked_at=None):
        revoke_token(actor, token, reason="Its account was deactivated.")


def _audited(user: User, roles: Collection[str]) -> Fields:
    return {
        "username": user.username,
        "email": user.email or None,
        "active": user.is_active,
        "roles": sorted(set(map(str, roles))),
    }
