"""Reads credentials from the environment, and keeps every credential out of what is recorded."""

import html
import json
import os
import re
from base64 import b64encode
from functools import lru_cache
from typing import Annotated
from urllib.parse import quote, quote_plus, unquote

from pydantic import AfterValidator

from jobs.sdk.errors import StepError
from jobs.values import Value

PREFIX = "MENDERY_SECRET_"
SHORTEST_REDACTED = 6  # Hiding every "1" or "on" would only garble messages.
UNMISTAKABLE = 12
SIGNING_KEY = "MENDERY_SIGNING_KEY"
KEYS = (SIGNING_KEY, "MENDERY_CREDENTIAL_KEY", "MENDERY_OIDC_CLIENT_SECRET")
URLS = ("MENDERY_DATABASE_URL", "MENDERY_BROKER_URL", "MENDERY_EMAIL_URL")

_typed: dict[str, str] = {}
"""From each typed credential that this process has held, to what is shown in its place."""


def _checked(name: str) -> str:
    if not re.fullmatch(rf"{PREFIX}[A-Z0-9_]+", name):
        raise ValueError(f"must name an environment variable that starts with {PREFIX}")
    return name


SecretName = Annotated[str, AfterValidator(_checked)]
SecretNameOrTyped = Annotated[str, AfterValidator(lambda name: name and _checked(name))]
"""It is empty where the credential has been typed into the console."""


def secret(name: str) -> str:
    if value := os.environ.get(_checked(name)):
        return value
    raise StepError("auth_failed", f"The variable {name} is not set where Mendery runs.")


def typed_or_named(typed: str, variable: str, owner: str) -> str:
    """Return the credential that was typed for a site or a channel, or else its variable's."""
    if not (typed or variable):
        raise StepError("auth_failed", f"{owner} has no credential. A lead types it under Set-up.")
    return typed or secret(variable)


def keep_secret(value: str, name: str) -> str:
    """Have a value that is in no variable redacted from now on, and return it."""
    _typed[value] = name
    return value


def redact(text: str) -> str:
    """Put a variable's name in the place of its value, or of the password in it."""
    return _hidden(text, _credentials() + _own_credentials())


def redact_value(value: Value) -> Value:
    """Redact every text within a value.

    Mendery's own credentials never reach a step, so they are left out.
    """
    credentials = _credentials() if value else []

    def copy(item: Value) -> Value:
        if isinstance(item, dict):
            return {copy(key): copy(each) for key, each in item.items()}
        if isinstance(item, list):
            return list(map(copy, item))
        return _hidden(item, credentials) if isinstance(item, str) else item

    return copy(value) if credentials else value


def _credentials() -> list[tuple[str, str]]:
    variables = [(name, os.environ[name]) for name in os.environ if name.startswith(PREFIX)]
    return variables + [(name, value) for value, name in list(_typed.items())]


def _own_credentials() -> list[tuple[str, str]]:
    """Return Mendery's own credentials, each with its variable's name.

    A short password may be a common word, so it is known by the marks around it in its URL.
    """
    found = [(name, os.environ.get(name, "")) for name in KEYS]
    for name in URLS:
        if match := re.search("://[^:/]*(:(.+)@)|(password=([^&]+))", os.environ.get(name, "")):
            marked, password = filter(None, match.groups())
            bare = unquote(password) if len(password) >= UNMISTAKABLE else ""
            found += [(name, marked), (name, bare)]
    return found


def _hidden(text: str, credentials: list[tuple[str, str]]) -> str:
    spellings = [(each, name) for name, value in credentials for each in _spellings(value)]
    # The longest first, or one that holds another would be left in part.
    for spelling, name in sorted(spellings, key=lambda pair: -len(pair[0])):
        text = text.replace(spelling, f"[{name}]")
    return text


@lru_cache(maxsize=256)
def _spellings(value: str) -> frozenset[str]:
    """Return the ways in which a service that echoes a request, or a traceback, might write it."""
    if len(value := value.strip()) < SHORTEST_REDACTED:
        return frozenset()
    raw = os.fsencode(value)
    found = {value, value.removeprefix("whsec_"), quote(raw, safe=""), quote(raw), quote_plus(raw)}
    in_html, in_json = html.escape(value), json.dumps(value)[1:-1]
    found |= {in_html, in_json, repr(value)[1:-1]}
    found |= {in_html.replace("&#x27;", "&#039;"), in_json.replace("/", r"\/")}  # As PHP has them.
    found.add(re.sub("[<>&]", lambda mark: rf"\u{ord(mark[0]):04x}", in_json))  # As Go has it.
    # In base64, as after "user:" in a Basic header: the characters that are its own at each offset.
    for before, skipped in [(0, 0), (1, 2), (2, 3)]:
        found.add(b64encode(bytes(before) + raw).decode()[skipped : (before + len(raw)) * 4 // 3])
    return frozenset(each for each in found if len(each) >= SHORTEST_REDACTED)
