from collections.abc import Collection

from allauth.socialaccount.models import SocialAccount
from axes.utils import reset as forget_failed_sign_ins
from django.contrib.auth.models import Group
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Ability, Role, abilities_of
from jobs.engine.claims import reassign
from jobs.errors import NotAllowed, Refusal
from jobs.models import Action, Event
from jobs.models.event import Change, changes_between
from jobs.values import Fields
from repair.actions import set_up
from repair.actions.base import checked_reason
from repair.actions.tokens import revoke

ROLES_FOR_LEADS = (Role.VIEWER, Role.EDITOR, Role.REVIEWER)


@transaction.atomic
def save_user(
    actor: Actor,
    user: User,
    *,
    roles: Collection[str],
    reason: str,
    password: str | None = None,
    seen: Fields | None = None,
) -> User:
    """Save a new or edited user with exactly these roles. A new one needs a password or a link."""
    actor.require(Ability.MANAGE)
    reason = checked_reason(reason)
    stored = User.objects.select_for_update(no_key=True).filter(pk=user.pk).first()
    before = audited(stored, stored.roles) if stored else {}
    set_up.check_as_seen(f"user {user}", before, seen)
    if not actor.can(Ability.OPERATE):
        _check_is_for_a_lead(actor, stored, user, roles, sets_password=password is not None)
    if user == actor.user and not (user.is_active and Role.ENGINEER in roles):
        raise Refusal("You would lock yourself out. Ask another engineer to do this.")
    _check_columns(user, is_named_anew=before.get("username") != user.username)
    if password is not None:
        set_password(user, password)
    elif not (user.password and user.is_active) or _outgrows_its_links(stored, roles):
        user.set_unusable_password()  # That also ends their sessions and links for good.

    changes = changes_between(before, audited(user, roles))
    if password is not None and stored:
        changes.append(Change(field="password", old="(hidden)", new="(changed)"))
    user.second_factor_since = stored.second_factor_since if stored else None  # Not ours to save.
    user.save()
    user.groups.set(Group.objects.get_or_create(name=Role(role))[0] for role in roles)
    if changes:
        Event.log(Action.USER_SAVED, actor, subject=f"user {user}", reason=reason, changes=changes)
    if stored:
        _follow_up(actor, stored, user, roles)
    return user


def _follow_up(actor: Actor, stored: User, user: User, roles: Collection[str]) -> None:
    if stored.abilities != abilities_of(roles if user.is_active else ()):
        reassign(actor)
    if user.is_active and stored.email.lower() != user.email.lower():
        SocialAccount.objects.filter(user=user).delete()  # The new address decides whose it is.
    if stored.is_active and not user.is_active:
        _offboard(actor, user)


def may_manage(actor: Actor, user: User) -> bool:
    is_open_to_leads = actor.can(Ability.MANAGE) and set(user.roles) <= set(ROLES_FOR_LEADS)
    return actor.can(Ability.OPERATE) or is_open_to_leads


def check_may_manage(actor: Actor, user: User) -> None:
    actor.require(Ability.MANAGE)
    if not may_manage(actor, user):
        raise NotAllowed("It takes an engineer to manage the account of a lead or an engineer.")


def is_in_use(user: User) -> bool:
    """Say whether an account is, or has been, someone's. No lead may then take it over."""
    acts = Event.objects.filter(actor=user.username, automatic=False)
    known = user.last_login or user.has_usable_password()
    return bool(known or user.tokens.exists() or acts.exists())


def _check_columns(user: User, *, is_named_anew: bool) -> None:
    try:
        user.full_clean(exclude=["password"])
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from error
    if is_named_anew:
        others = User.objects.exclude(pk=user.pk).values_list("username", flat=True)
        set_up.check_no_twin(user.username, "user", others)


def _check_is_for_a_lead(
    actor: Actor, stored: User | None, user: User, roles: Collection[str], *, sets_password: bool
) -> None:
    if stored:
        check_may_manage(actor, stored)
    if not set(roles) <= set(ROLES_FOR_LEADS):
        raise NotAllowed(
            "It takes an engineer to make someone a lead or an engineer.", field="roles"
        )
    if sets_password:
        raise NotAllowed("People choose their own passwords, by a link.", field="password")
    if (
        stored
        and (stored.username, stored.email) != (user.username, user.email)
        and is_in_use(stored)
    ):
        message = "It takes an engineer to change the name or address of an account in use."
        raise NotAllowed(message, field="email")


def _outgrows_its_links(stored: User | None, roles: Collection[str]) -> bool:
    """Say whether an invitation that a lead may have seen would now lead to a higher role."""
    gained = set(roles) - set(ROLES_FOR_LEADS) - set(stored.roles) if stored else ()
    return bool(stored and gained and not stored.has_usable_password())


def set_password(user: User, password: str) -> None:
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Refusal(" ".join(error.messages)) from error
    user.set_password(password)
    forget_failed_sign_ins(username=user.username)


def _offboard(actor: Actor, user: User) -> None:
    for token in user.tokens.filter(revoked_at=None):
        revoke(actor, token, "Its account was deactivated.")


def audited(user: User, roles: Collection[str]) -> Fields:
    return {
        "username": user.username,
        "email": user.email or None,
        "active": user.is_active,
        "roles": sorted(set(map(str, roles))),
    }
