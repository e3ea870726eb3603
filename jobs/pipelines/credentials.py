"""Encrypts the credentials that people type, with a key that is not in the database."""

import json
from base64 import urlsafe_b64encode
from hashlib import sha256

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings

from jobs.models import Credential
from jobs.sdk import StepError
from jobs.sdk.secrets import keep_secret
from jobs.values import Fields

ADDRESS_KEYS = ("base_url", "url")
OTHER_KEY = (
    "The {} was encrypted with a key that this machine does not have. A lead must type it again."
)


def address_in(definition: Fields) -> str:
    """Return all that says where a definition's credential goes."""
    return " ".join(definition[key] for key in ADDRESS_KEYS if definition.get(key))


def store(owner: str, address: str, value: str, author: str) -> None:
    """Replace the owner's credential. Call it in a transaction, with the owner locked."""
    sealed = cipher().encrypt(json.dumps([owner, address, value]).encode()).decode()
    Credential.objects.filter(owner=owner).delete()
    Credential.objects.create(owner=owner, address=address, sealed=sealed, typed_by=author)


def read(owner: str, address: str) -> str:
    """Return the credential that was typed for this very address, or "" if there is none.

    It opens the others too, so that this process redacts them all.
    """
    for row, value in {row: _opened(row) for row in Credential.objects.all()}.items():
        if (row.owner, row.address) == (owner, address):
            if value is None:
                raise StepError("auth_failed", OTHER_KEY.format(row))
            return value
    return ""


def unreadable() -> list[Credential]:
    """List those that must be typed again, as after a restore on another machine."""
    return [row for row in Credential.objects.order_by("owner") if _opened(row) is None]


def _opened(row: Credential) -> str | None:
    try:
        *meant_for, value = json.loads(cipher().decrypt(row.sealed))
    except InvalidToken:
        return None
    return keep_secret(value, str(row)) if meant_for == [row.owner, row.address] else None


def cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(sha256(settings.MENDERY_CREDENTIAL_KEY.encode()).digest()))
