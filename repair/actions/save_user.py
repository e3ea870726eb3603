from collections.abc import Collection

from django.contrib.auth.models import Group
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Ability, Role
from jobs.errors import Refusal
from jobs.models import Action, Event
from jobs.models.event import Change, changes_between
from jobs.values import Fields
from repair.actions.base import checked_reason


@transaction.atomic
def save_user(
    actor: Actor, user: User, *, roles: Collection[str], reason: str, password: str | None = None
) -> User:
    """Save a new or edited user with exactly these roles."""
    actor.require(Ability.OPERATE)
    reason = checked_reason(reason)
    if user == actor.user and not (user.is_active and Role.ENGINEER in roles):
        raise Refusal("You would lock yourself out. Ask another engineer to do this.")
    try:
        user.full_clean(exclude=["password"])
        if password is not None:
            validate_password(password, user)
            user.set_password(password)
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from error

    stored = User.objects.filter(pk=user.pk).first()
    before = _audited(stored, stored.roles) if stored else {}
    changes = changes_between(before, _audited(user, roles))
    if password is not None and stored:
        changes.append(Change(field="password", old="(hidden)", new="(changed)"))
    user.save()
    user.groups.set(Group.objects.get_or_create(name=Role(role))[0] for role in roles)
    if changes:
        Event.log(Action.USER_SAVED, actor, subject=f"user {user}", reason=reason, changes=changes)
    return user


def _audited(user: User, roles: Collection[str]) -> Fields:
    return {
        "username": user.username,
        "email": user.email or None,
        "active": user.is_active,
        "roles": sorted(set(map(str, roles))),
    }
