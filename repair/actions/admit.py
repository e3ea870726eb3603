"""Decides whose account it is when the OpenID provider vouches for a person."""

import re
from collections.abc import Mapping, Sequence
from itertools import count

from allauth.socialaccount.models import SocialAccount
from django.db import transaction

from jobs.accounts.actors import PROVIDER
from jobs.accounts.models import User
from jobs.accounts.provider import the_provider
from jobs.errors import NotAllowed
from jobs.models import Action, Event
from jobs.values import Fields, as_text, clean_text
from repair.actions.save_user import save_user

BY_GROUPS = "Roles follow the provider's groups."
ASK = "Ask an engineer."


def admit(subject: str, claims: Sequence[Fields]) -> User:
    """Return the person's account, with the roles that their groups give, or refuse.

    `claims` are the provider's answers about them. A loss of every role is saved all the same.
    """
    roles, issuer = _roles_in(claims), the_provider().issuer
    with transaction.atomic():
        link = SocialAccount.objects.filter(provider=issuer, uid=subject).first()
        known = link.user if link else _first_sign_in(subject, claims, roles)
        user = User.objects.select_for_update(no_key=True).get(pk=known.pk)
        if not user.is_active:
            raise NotAllowed(f"Your account is deactivated. {ASK}")
        if roles is not None and roles != user.roles:
            save_user(PROVIDER, user, roles=roles, reason=BY_GROUPS)
    if roles == []:
        raise NotAllowed(f"You are in no group that gives a role in Mendery. {ASK}")
    return User.objects.get(pk=user.pk)


def _first_sign_in(subject: str, claims: Sequence[Fields], roles: list[str] | None) -> User:
    """Link the one account that has the person's verified address, or make one if groups decide."""
    if not (address := _verified_address(claims)):
        raise NotAllowed(f"The provider does not say that your email address is verified. {ASK}")
    # Not by the database's own folding, to which a Kelvin sign is a k.
    addresses = User.objects.exclude(email="").values_list("id", "email")
    ids = [pk for pk, each in addresses if each.encode().lower() == address.encode().lower()]
    if ids[1:]:
        raise NotAllowed(f"Several accounts have the address {address}. {ASK}")
    if not (ids or roles):
        why = "No account has" if roles is None else "No group gives a role to"
        raise NotAllowed(f"{why} the address {address}. {ASK}")
    if ids:
        user = User.objects.select_for_update(no_key=True).get(pk=ids[0])
    else:
        new = User(username=_free_name(address), email=address)
        user = save_user(PROVIDER, new, roles=roles or (), reason=BY_GROUPS)
    links = SocialAccount.objects.filter(user=user, provider=the_provider().issuer)
    if links.exclude(uid=subject).exists():
        raise NotAllowed(f"The account with that address is linked with someone else. {ASK}")
    if links.get_or_create(user=user, provider=the_provider().issuer, uid=subject)[1]:
        Event.log(Action.ACCOUNT_LINKED, PROVIDER, subject=f"user {user}", reason=f"By {address}.")
    return user


def _verified_address(claims: Sequence[Fields]) -> str:
    """Return the address that the provider vouches for. Microsoft Entra has a claim of its own."""
    verified = (
        each
        for each in claims
        if any(as_text(each.get(name)).lower() == "true" for name in ("email_verified", "xms_edov"))
    )
    return next(
        filter(None, (clean_text(as_text(each.get("email")), 254) for each in verified)), ""
    )


def _roles_in(claims: Sequence[Fields]) -> list[str] | None:
    """Return the roles that the person's groups give, or None if roles are given in Mendery."""
    provider = the_provider()
    if not provider.roles:
        return None
    said = [found for each in claims if (found := _claim(each, provider.groups_claim)) is not None]
    if not said:  # A faulty set-up must not take everyone's roles, and with them their jobs.
        raise NotAllowed(f"The provider did not say which groups you are in. {ASK}")
    groups = [group for each in said for group in (each if isinstance(each, list) else [each])]
    return sorted({role for group, role in provider.roles if group in groups})


def _claim(claims: Fields, name: str) -> object:
    """Look a claim up by its name, or else by a path such as realm_access.roles."""
    first, _, rest = name.partition(".")
    if name not in claims and isinstance(claims.get(first), Mapping):
        return _claim(claims[first], rest)
    return claims.get(name)


def _free_name(address: str) -> str:
    name = re.sub(r"[^\w.+-]", "-", address.partition("@")[0])[:140]
    taken = {each.casefold() for each in User.objects.values_list("username", flat=True)}
    names = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each.casefold() not in taken)
