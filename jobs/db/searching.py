"""Conditions that find a word in any letter case, and answer alike on both databases.

SQLite knows the cases of ASCII alone, and PostgreSQL those of its locale. So neither is asked to
fold anything: the pattern lists each letter's cases.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from typing import Any

from django import db
from django.db.models import BooleanField, Func, Q

LAST_LETTER_WITH_CASES = 0x1E943
Sql = tuple[str, list[Any]]


class Holds(Func):
    """Whether a text column holds the word."""

    output_field = BooleanField()

    def __init__(self, column: str, word: str) -> None:
        super().__init__(column)
        self.word = word

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Sql:
        column, _ = compiler.compile(self.source_expressions[0])
        return self.on_sqlite(column), list(_patterns(self.word))

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Sql:
        column, _ = compiler.compile(self.source_expressions[0])
        return self.on_postgresql(column), [_patterns(self.word)[1]]

    def on_sqlite(self, column: str) -> str:
        # REGEXP calls Python for each row, so GLOB first leaves out those that cannot match.
        return f"({column} GLOB %s AND {column} REGEXP %s)"

    def on_postgresql(self, column: str) -> str:
        return f"({column} ~ %s)"


class JsonHolds(Holds):
    """Whether the text in a JSON column, or under a key of it, holds the word. For SQLite."""

    def __init__(self, column: str, word: str) -> None:
        column, _, self.key = column.partition("__")
        super().__init__(column, word)

    def on_sqlite(self, column: str) -> str:
        return super().on_sqlite(f"json_extract({column}, '${self.key and '.'}{self.key}')")


class ChangesHold(Holds):
    """Whether an old or a new value in a JSON list of changes holds the word, at any depth."""

    def on_sqlite(self, column: str) -> str:
        text = "(CASE WHEN part.type IN ('true', 'false') THEN part.type ELSE part.atom END)"
        return (
            f"EXISTS (SELECT 1 FROM json_tree({column}) part WHERE part.atom IS NOT NULL "
            "AND (part.key IS NOT 'field' OR instr(part.path, '.')) "
            f"AND {super().on_sqlite(text)})"
        )

    def on_postgresql(self, column: str) -> str:
        matches = super().on_postgresql("(part #>> '{}')")
        return (
            f"EXISTS (SELECT 1 FROM jsonb_array_elements({column}) change, "
            "jsonb_path_query(change - 'field', 'strict $.**') part "
            f"WHERE jsonb_typeof(part) NOT IN ('object', 'array') AND {matches})"
        )


def holding(column: str, word: str, otherwise: type[Holds] = Holds) -> Q:
    """Return `icontains`, which can use an index, unless SQLite would not know the word's cases."""
    if word.isascii() or db.connection.vendor != "sqlite":
        return Q((f"{column}__icontains", word))
    return Q(otherwise(column, word))


def _patterns(word: str) -> tuple[str, str]:
    """Return a glob that matches at least the texts which hold the word, and the exact regex."""
    cases, rest = _cases(), _folded(unicodedata.normalize("NFC", word))
    glob, regex = "*", ""
    while rest:
        # Some letters fold to several, as ß does to ss.
        run = next((rest[:n] for n in (3, 2) if rest[:n] in cases), rest[0])
        letters = "".join(f"[{c}{cases[c]}]" if c in cases else re.escape(c) for c in run)
        if len(run) > 1:
            glob, regex = f"{glob}*", f"{regex}(?:{letters}|[{cases[run]}])"
        else:
            is_a_class = run in cases or run in "*?["
            glob += f"[{run}{cases.get(run, '')}]" if is_a_class else run
            regex += letters
        rest = rest[len(run) :]
    return f"{glob}*", regex


def _folded(text: str) -> str:
    """Fold the case of a text. Turkish has an i with a dot and one without: both count as i."""
    return text.casefold().replace("i\u0307", "i").replace("\u0131", "i")


@cache
def _cases() -> dict[str, str]:
    """Map each folded text to the other letters that fold to it."""
    found = defaultdict[str, str](str)
    for letter in map(chr, range(LAST_LETTER_WITH_CASES + 1)):
        if (folded := _folded(letter)) != letter:
            found[folded] += letter
    return dict(found)
