"""Reads the names that a comment mentions with "@"."""

import re
from collections.abc import Iterator

from jobs.accounts.models import User

MENTION = re.compile(r"(?<![\w/.])@([\w.@+-]*\w)")


def people() -> list[User]:
    """Return those who can open the console, and so can be told something."""
    users = User.objects.filter(is_active=True).prefetch_related("groups", "teams").order_by("id")
    return [user for user in users if user.abilities]


def mentions_in(text: str) -> Iterator[tuple[str, User | None]]:
    """Yield each name, with its user if it has one. Case matters only between two such users."""
    names = dict.fromkeys(MENTION.findall(text))
    users = people() if names else []
    for name in names:
        alike = [user for user in users if user.username.casefold() == name.casefold()]
        yield name, max(alike, key=lambda user: user.username == name, default=None)


def unknown_names_in(text: str) -> str:
    """Return a sentence on the mentions that reach nobody, or ""."""
    names = [f"@{name}" for name, user in mentions_in(text) if user is None]
    return f"Nobody here is called {' or '.join(names)}, so they were not told." if names else ""
