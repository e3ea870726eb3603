"""The catalogue of failure codes: what each means, what happens next and what to do."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class FailureType(StrEnum):
    TIMEOUT = "timeout"
    RATE_LIMIT = "rate_limit"
    DEPENDENCY = "dependency"
    VALIDATION = "validation"
    CONFLICT = "conflict"
    SCOPE = "scope"
    CRASH = "crash"
    UNKNOWN = "unknown"


class Handling(Enum):
    BRIEF = auto()
    """One retry at once, then backoff."""
    BACKOFF = auto()
    """Retries with backoff, then `failed_transient`."""
    GUARDED = auto()
    """Two retries, then `needs_manual_repair`."""
    REPAIR = auto()
    """No retry; `needs_manual_repair`."""
    PERMANENT = auto()
    """No retry; `failed_permanent`."""


@dataclass(frozen=True)
class FailureCode:
    code: str
    type: FailureType
    handling: Handling
    label: str
    advice: str
    symptom: str = ""
    """Follows "1 page" or "2 pages", as in "has|have no {field}"."""

    @property
    def failure_class(self) -> str:
        if self.handling is Handling.GUARDED:
            return "unknown"
        return "transient" if self.retryable else "permanent"

    @property
    def retryable(self) -> bool:
        return self.handling not in (Handling.REPAIR, Handling.PERMANENT)


CATALOGUE: dict[str, FailureCode] = {}


def register_code(
    code: str,
    failure_type: FailureType,
    handling: Handling,
    label: str,
    advice: str,
    *,
    symptom: str = "",
) -> None:
    CATALOGUE[code] = FailureCode(code, failure_type, handling, label, advice, symptom)


def look_up(code: str) -> FailureCode:
    """Return a code's entry in the catalogue.

    A code that nobody registered, or whose plugin has gone, is a matter for a person.
    """
    return CATALOGUE.get(code) or FailureCode(
        code,
        FailureType.UNKNOWN,
        Handling.REPAIR,
        code.replace("_", " ").capitalize(),
        "Correct what the message names and re-run, or ask an engineer.",
    )
