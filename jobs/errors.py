"""How Mendery says no to a person or a script."""

from collections.abc import Iterable
from difflib import get_close_matches
from http import HTTPStatus


class Refusal(Exception):
    """A refused request. Nothing was changed, and the message says why in a full sentence."""

    status = HTTPStatus.UNPROCESSABLE_ENTITY
    """What the console and the API answer with."""

    def __init__(self, message: str, *, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class NotAllowed(Refusal):
    """Raised when the actor's roles do not cover the action."""

    status = HTTPStatus.FORBIDDEN


class NotFound(Refusal):
    """Raised when what was named does not exist."""

    status = HTTPStatus.NOT_FOUND


class Conflict(Refusal):
    """Raised when what the actor saw has changed since."""

    status = HTTPStatus.CONFLICT


def nearest(name: str, known: Iterable[str], *, cutoff: float = 0.5) -> str:
    return next(iter(get_close_matches(name, list(known), n=1, cutoff=cutoff)), "")


def did_you_mean(name: str, known: Iterable[str], *, cutoff: float = 0.5) -> str:
    meant = nearest(name, known, cutoff=cutoff)
    return f" Did you mean “{meant}”?" if meant else ""
