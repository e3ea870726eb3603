"""Makes and compares fingerprints of what a step read.

A stored fingerprint is compared in the format it was made in, so adding a format re-runs nothing.
"""

from collections.abc import Callable

from jobs.values import Value, digest

FORMATS: dict[str, Callable[[Value], str]] = {"1": lambda value: digest(value)[:32]}
CURRENT = "1"


def fingerprint(value: Value) -> str:
    return f"{CURRENT}:{FORMATS[CURRENT](value)}"


def matches(stored: str, value: Value) -> bool:
    version, _, rest = stored.partition(":")
    return version in FORMATS and FORMATS[version](value) == rest
