"""How Mendery says no to a person or a script."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(Exception):
    """Nothing was changed, and the message says why in a full sentence."""

    def __init__(self, message: str, *, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class NotAllowed(Refusal):
    """The actor's roles do not cover the action."""


def did_you_mean(name: str, known: Iterable[str], *, cutoff: float = 0.5) -> str:
    nearest = get_close_matches(name, list(known), n=1, cutoff=cutoff)
    return f" Did you mean “{nearest[0]}”?" if nearest else ""
