"""Credentials live in the environment. Settings hold only the variable's name."""

import os
import re
from typing import Annotated

from pydantic import AfterValidator

from jobs.sdk.errors import StepError

PREFIX = "MENDERY_SECRET_"
SHORTEST_REDACTED = 6  # Hiding every "1" or "on" would only garble messages.


def _checked(name: str) -> str:
    if not re.fullmatch(rf"{PREFIX}[A-Z0-9_]+", name):
        raise ValueError(f"must name an environment variable that starts with {PREFIX}")
    return name


SecretName = Annotated[str, AfterValidator(_checked)]


def secret(name: str) -> str:
    if value := os.environ.get(_checked(name)):
        return value
    raise StepError("auth_failed", f"The variable {name} is not set where Mendery runs.")


def redact(text: str) -> str:
    for name, value in os.environ.items():
        if name.startswith(PREFIX) and len(value) >= SHORTEST_REDACTED:
            text = text.replace(value, f"[{name}]")
    return text
