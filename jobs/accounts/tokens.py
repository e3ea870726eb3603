"""API tokens. Only a hash is stored, so a copy of the database holds none."""

import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone

from jobs.accounts.models import Token, User

PREFIX = "mnd_"
NOTE_USE_EVERY = timedelta(minutes=5)


def issue(user: User) -> tuple[Token, str]:
    text = PREFIX + secrets.token_urlsafe(32)
    return Token.objects.create(user=user, digest=_digest(text), start=text[:10]), text


def user_of(text: str) -> User | None:
    usable = Token.objects.filter(revoked_at=None, user__is_active=True).select_related("user")
    token = usable.filter(digest=_digest(text)).first()
    if token and (token.used_at is None or token.used_at < timezone.now() - NOTE_USE_EVERY):
        Token.objects.filter(pk=token.pk).update(used_at=timezone.now())
    return token.user if token else None


def _digest(text: str) -> str:
    """Hash a token. It is 256 random bits, so a fast hash gives nothing away."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
