"""Invites people, and lets them choose their own passwords."""

from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from jobs.accounts import links
from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Ability
from jobs.errors import NotAllowed, Refusal
from jobs.models import Action, Event, Message
from repair.actions.base import checked_reason
from repair.actions.save_user import check_may_manage, is_in_use, set_password
from repair.alerts.wording import INVITATION, PASSWORD_LINK, whole_url

LEAST_GAP = timedelta(minutes=10)
"""Between two mails that anyone, signed in or not, can have sent to one person."""


@dataclass(frozen=True)
class Invitation:
    user: User
    link: str
    """Empty if only its owner may see it."""
    mailed: bool

    def __str__(self) -> str:
        if settings.MENDERY_REQUIRE_OIDC:
            address = self.user.email or "the address that their account still needs"
            return f"{self.user} signs in through the provider, as {address}."
        if self.mailed:
            otherwise = f" Or pass it on yourself: {self.link}" if self.link else ""
            return f"A link is on its way to {self.user.email}.{otherwise}"
        return f"Give {self.user} this link, to choose a password: {self.link}"


@transaction.atomic
def invite(actor: Actor, user: User, *, reason: str) -> Invitation:
    """Give a new person, or one who is locked out, a link. Any password stays until it is used."""
    check_may_manage(actor, user)
    reason = checked_reason(reason)
    if not user.is_active:
        raise Refusal(f"The account {user} is deactivated.")
    if not can_be_invited(actor, user):
        raise NotAllowed(
            f"The account {user} has been used, and no mail can reach its owner. So it takes an "
            "engineer to give them a link."
        )
    if mailed := _gets_mail(user):
        _mail(user)
    Event.log(Action.INVITED, actor, subject=f"user {user}", reason=reason)
    link = whole_url(links.path_for(user)) if _may_see_link(actor, user) else ""
    return Invitation(user, link, mailed)


def can_be_invited(actor: Actor, user: User) -> bool:
    return user.is_active and (_gets_mail(user) or _may_see_link(actor, user))


def _may_see_link(actor: Actor, user: User) -> bool:
    return actor.can(Ability.OPERATE) or not is_in_use(user)


def _gets_mail(user: User) -> bool:
    return bool(settings.MENDERY_SENDS_MAIL and user.email)


@transaction.atomic
def ask_for_link(name_or_address: str) -> None:
    """Mail a password link to someone who cannot sign in.

    It tells them nothing of which accounts there are.
    """
    named = Q(username__iexact=name_or_address) | Q(email__iexact=name_or_address)
    users = User.objects.filter(named, is_active=True).exclude(email="").order_by("id")
    recent = Message.objects.filter(type__in=[INVITATION, PASSWORD_LINK])
    recent = recent.filter(created_at__gt=timezone.now() - LEAST_GAP)
    for user in users.select_for_update(no_key=True) if settings.MENDERY_SENDS_MAIL else ():
        if not recent.filter(user=user).exists():
            _mail(user)


@transaction.atomic
def choose_password(user: User, password: str) -> None:
    """Set a user's password, which ends their other sessions.

    The caller has seen their link, or their old password.
    """
    set_password(user, password)
    user.save(update_fields=["password"])
    Event.log(Action.PASSWORD_CHOSEN, Actor.of(user), subject=f"user {user}")


def _mail(user: User) -> None:
    kind = PASSWORD_LINK if user.has_usable_password() else INVITATION
    Message.objects.create(user=user, type=kind, data={})
