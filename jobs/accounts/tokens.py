"""API tokens. Only a hash is stored, so a copy of the database holds none."""

import hashlib
import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.models import Token, User

PREFIX = "mnd_"
NOTE_USE_EVERY = timedelta(minutes=5)


def issue(user: User | None, pipeline: str = "", days: int = 0) -> tuple[Token, str]:
    """Make a token. With no `days`, it lasts until it is revoked."""
    text = PREFIX + secrets.token_urlsafe(32)
    token = Token(user=user, pipeline=pipeline, digest=_digest(text), start=text[:10])
    token.expires_at = timezone.now() + timedelta(days=days) if days else None
    token.save()
    return token, text


def usable() -> QuerySet[Token]:
    unexpired = Token.objects.exclude(expires_at__lte=timezone.now())
    return unexpired.filter(revoked_at=None).exclude(user__is_active=False)


def actor_of(text: str) -> Actor | None:
    token = usable().select_related("user").filter(digest=_digest(text)).first()
    if token is None:
        return None
    if token.used_at is None or token.used_at < timezone.now() - NOTE_USE_EVERY:
        Token.objects.filter(pk=token.pk).update(used_at=timezone.now())
    return Actor.of(token.user) if token.user else Actor.of_pipeline(token.pipeline)


def _digest(text: str) -> str:
    """Hash a token. It is 256 random bits, so a fast hash gives nothing away."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
