"""The links by which people get in. Each is signed, not stored, and works once."""

from contextlib import suppress
from datetime import timedelta

from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from jobs.accounts.models import User

LET_IN_WITHIN = timedelta(minutes=30)


def path_for(user: User) -> str:
    """Return the link for choosing a password."""
    who = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("choose_password", args=[who, default_token_generator.make_token(user)])


def let_in_path_for(user: User) -> str:
    """Return the link that takes the place of the provider."""
    return reverse("let_in", args=[user.pk, _let_in_signer(user).sign("in")])


def lets_in(user: User, token: str) -> bool:
    with suppress(signing.BadSignature):
        return user.is_active and bool(_let_in_signer(user).unsign(token, LET_IN_WITHIN))
    return False


def _let_in_signer(user: User) -> signing.TimestampSigner:
    """Signing in changes the salt, and so does a deactivation."""
    last = user.last_login.timestamp() if user.last_login else ""
    return signing.TimestampSigner(salt=f"let in {user.pk} {user.password} {last}")
