"""What a team has said about its tasks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

Naming = str | Callable[[Mapping[str, Any]], object]
"""A format such as `"Article {article_id}"`, or a function that is given the same names."""


@dataclass(frozen=True)
class Description:
    key: Naming = ""
    title: Naming = ""
    link: Naming = ""
    record: Any = None
    record_id: str = ""
    fields: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    hidden: Sequence[str] = ()
    shown: Sequence[str] = ()
    read_only: Sequence[str] = ()
    types: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    safe_to_repeat: bool = False


@dataclass(frozen=True)
class Descriptions:
    _said: list[tuple[str, dict[str, Any]]] = field(default_factory=list)

    def add(self, pattern: str, said: dict[str, Any]) -> None:
        for name in ("fields", "hidden", "shown", "read_only"):
            if isinstance(said.get(name), str):
                raise TypeError(f"{name} takes a list of names, such as [{said[name]!r}].")
        self._said.append((pattern, said))

    def of(self, task: str) -> Description:
        """The later word wins, except that nothing is dropped from what is hidden or read-only."""
        merged: dict[str, Any] = {}
        for pattern, said in self._said:
            if task == pattern or fnmatchcase(task, pattern):
                lists = {n: [*merged.get(n, ()), *said.get(n, ())] for n in ("hidden", "read_only")}
                merged |= said | lists
        return Description(**merged)
