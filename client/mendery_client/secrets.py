"""Tells which values are secrets, and keeps them from Mendery."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from mendery_client.words import words_of

SECRET_NAME = re.compile(
    r"\b(pass(word|wd|phrase)s?|pwd|secrets?|credentials?|auth(orization)?|cookies?|dsn|bearer|jwt"
    r"|\w*token|(api|access|private|secret|signing|licen[cs]e) ?keys?"
    r"|session ?(id|key)|web ?hooks?)\b"
)
SECRET_TEXT = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY|\bBearer [\w.~+/=-]{16,}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+"
    r"|\b(?:sk|ghp|gho|glpat|xox[abp])[_-](?=[\w-]*\d)[\w-]{20,}|\bAKIA[0-9A-Z]{16}\b"
    r"|(?<=hooks\.slack\.com/)[\w/-]+|(?<=/api/webhooks/)[\w/-]+"
    r"|(?<=://)[^\s/:@]*:[^\s/@]+(?=@)"
    r"|(?i:(?<=[?&])(?:\w*token|\w*secret|password|api_?key|signature)=[^\s&'\"]+)"
)
HIDDEN, SEALED = "[hidden]", "sealed:"
SHORTEST_TO_SCRUB, SHORTEST_TO_SPOT = 4, 12


def looks_secret(name: str, value: object) -> bool:
    if isinstance(value, str) and SECRET_TEXT.search(value):
        return True
    is_named_so = SECRET_NAME.search(" ".join(words_of(name)))
    return bool(is_named_so) and not isinstance(value, bool) and not _is_a_count(name, value)


def _is_a_count(name: str, value: object) -> bool:
    return isinstance(value, int | float) and "token" in name.lower()


def secrets_in(value: Any, name: str = "") -> Iterator[Any]:
    if looks_secret(name, value):
        yield value
    elif isinstance(value, Mapping):
        for key, each in value.items():
            yield from secrets_in(each, str(key))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from secrets_in(each)


def scrubbed(text: str, secrets: Iterable[Any]) -> str:
    forms = {
        form for each in _texts(list(secrets)) for form in (each, quote(each), repr(each)[1:-1])
    }
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, HIDDEN)
    return SECRET_TEXT.sub(HIDDEN, text)


def holds_any(text: str, secrets: Iterable[Any]) -> bool:
    """A short secret could stand in any text by chance."""
    return any(each in text for each in _texts(list(secrets)) if len(each) >= SHORTEST_TO_SPOT)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(each)
    elif not isinstance(value, bool | None) and len(str(value)) >= SHORTEST_TO_SCRUB:
        yield str(value)


class Seal:
    """Encrypts with a key made from the token, of which Mendery stores only a hash."""

    def __init__(self, tokens: Sequence[str]) -> None:
        keys = (hashlib.blake2s(each.strip().encode(), person=b"mendery") for each in tokens)
        self._cipher = MultiFernet([Fernet(base64.urlsafe_b64encode(k.digest())) for k in keys])

    def close(self, text: str) -> str:
        return SEALED + self._cipher.encrypt(text.encode()).decode()

    def open(self, text: str) -> str | None:
        """Return None if none of the tokens sealed it."""
        if not text.startswith(SEALED):
            return text
        try:
            return self._cipher.decrypt(text.removeprefix(SEALED)).decode()
        except InvalidToken:
            return None
