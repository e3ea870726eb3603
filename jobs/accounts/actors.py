"""Whoever causes an event: a user, the server's command line, or Mendery itself."""

from dataclasses import dataclass
from typing import Self

from jobs.accounts.models import User
from jobs.accounts.roles import ROLES_WITH, Ability, Role, abilities_of
from jobs.errors import NotAllowed


@dataclass(frozen=True)
class Actor:
    name: str
    abilities: frozenset[Ability]
    user: User | None = None
    batch: int | None = None
    """The id of the batch through which they act."""
    pipeline: str = ""
    """The pipeline whose client it is."""
    applies_a_file: bool = False

    @classmethod
    def of(cls, user: User, *, batch: int | None = None) -> Self:
        return cls(user.username, user.abilities, user, batch)

    @classmethod
    def of_pipeline(cls, name: str) -> Self:
        return cls(f"{name} client", frozenset(), pipeline=name)

    @property
    def is_waiting(self) -> bool:
        """Whether they watch for the result, so that their job goes ahead of any backlog."""
        return self.batch is None

    def can(self, ability: Ability) -> bool:
        return ability in self.abilities

    def require(self, ability: Ability) -> None:
        if self.pipeline:
            raise NotAllowed(f"This token only reports and collects for {self.pipeline}.")
        if not self.can(ability):
            *others, last = ROLES_WITH[ability]
            roles = f"{', '.join(others)} or {last}" if others else last
            raise NotAllowed(f"{self.name} may not {ability.value}. That needs the {roles} role.")


SYSTEM = Actor("system", frozenset())
PULL = Actor("the pull", abilities_of([Role.LEAD]))  # No user name has a space.
PROVIDER = Actor("the provider", abilities_of([Role.ENGINEER]))
# Whoever runs commands on the server can already read and write its database.
COMMAND_LINE = Actor("command line", abilities_of([Role.ENGINEER]))
