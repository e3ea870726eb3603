"""Gives every row of an import a key of its own, so that none is lost."""

import re
import sqlite3
from collections.abc import Collection, Sequence

from jobs.content.checks import missing
from jobs.errors import Refusal, did_you_mean
from jobs.intake.rows import Row
from jobs.models.page import KEY_LENGTH
from jobs.pipelines.schema import PipelineDefinition
from jobs.sdk import Problem
from jobs.values import digest

USUAL_KEYS = ("id", "key", "slug", "path")
LONGEST_KEY = KEY_LENGTH - 20  # Room for the suffix of a repeated one.
NUMBER = re.compile(r"(\d+)(?:[.,](\d+))?", re.ASCII)


def key_field_of(names: Collection[str], pipeline: PipelineDefinition) -> str:
    return pipeline.key or next((name for name in USUAL_KEYS if name in names), "")


def key_among(
    file: str, names: Collection[str], pipeline: PipelineDefinition, *, corrects: bool = False
) -> str:
    """Return the field that tells a file's rows apart, or refuse the file."""
    key = key_field_of(names, pipeline)
    if (key and key in names) or corrects:
        return key
    if not key:
        raise Refusal(
            f"{file} has no column named {', '.join(USUAL_KEYS)}. Set the pipeline's "
            "“key” to the column that tells its rows apart."
        )
    columns = ", ".join(list(filter(None, names))[:12])
    raise Refusal(
        f"{file} has no column “{key}”, which is the pipeline's key."
        + (did_you_mean(key, names) or f" Its columns are: {columns}.")
    )


class KeyStyle:
    """What a file's keys look like as a whole."""

    def __init__(self) -> None:
        self.with_digits = self.others = 0
        self.has_fractions = False

    def see(self, key: str) -> None:
        number = NUMBER.fullmatch(key)
        self.has_fractions |= bool(number and (number[2] or "").strip("0"))
        self.with_digits += any(map(str.isdigit, key))
        self.others += key != "" and not any(map(str.isdigit, key))

    @property
    def is_text(self) -> bool:
        return self.others > self.with_digits

    def tidied(self, key: str) -> str:
        """Drop the .0 from a key. Excel makes 7.0 of 7. Beside 7.1, though, it is a version."""
        number = NUMBER.fullmatch(key)
        return number[1] if number and not self.has_fractions else key


class SeenKeys:
    """The keys that an import has met.

    They are kept in a temporary file, so that a million rows take no more memory than a thousand.
    """

    def __init__(self, key_field: str, label: str) -> None:
        self.key_field, self.label = key_field, label
        self.file = sqlite3.connect("", check_same_thread=False)
        self.file.executescript(
            "CREATE TABLE contents (key, content, PRIMARY KEY (key, content)) WITHOUT ROWID;"
            "CREATE TABLE turns (key PRIMARY KEY, taken) WITHOUT ROWID"
        )

    def close(self) -> None:
        self.file.close()

    def make_unique(self, row: Row) -> Row:
        """Give the row a key that no other has.

        Importing the file again must find the same pages. So a row that repeats a key is named by
        its number among those, and one with none by its content: its place shifts with each row
        above.
        """
        row.tidy()
        content = digest(row.fields)[:12]
        if not row.key:
            row.key = f"row-{content}"
            row.faults = row.faults or [missing(self.key_field, self.label)]
        elif len(row.key) > LONGEST_KEY:
            row.key = f"{row.key[: LONGEST_KEY - 13]}-{digest(row.key)[:12]}"
        noted = self.file.execute(
            "INSERT OR IGNORE INTO contents VALUES (?, ?)", [row.key, content]
        )
        if not noted.rowcount:
            row.skip = row.skip or "it repeats an earlier row word for word"
        if not (row.skip or row.held_back) and (turn := self._take_turn(row.key)) > 1:
            message = (
                f"An earlier row has the same {self.label.lower()}, “{row.key}”, but other values."
            )
            row.faults.append(Problem("duplicate_key", message, self.key_field))
            row.key = f"{row.key}~{turn}"
            self.file.execute("INSERT OR IGNORE INTO contents VALUES (?, '')", [row.key])
        return row

    def is_free(self, key: str) -> bool:
        """Say whether no row has had this key, and give it to the one that asks."""
        return self._take_turn(key) == 1

    def claim(self, key: str) -> bool:
        """Count a key as met, and say whether it had not been."""
        is_new = bool(self.lacking([key]))
        self.file.execute("INSERT OR IGNORE INTO contents VALUES (?, '')", [key])
        return is_new

    def lacking(self, keys: Sequence[str]) -> list[str]:
        query = "SELECT 1 FROM contents WHERE key = ?"
        return [key for key in keys if not self.file.execute(query, [key]).fetchone()]

    def _take_turn(self, key: str) -> int:
        [taken] = self.file.execute("SELECT taken FROM turns WHERE key = ?", [key]).fetchone() or [
            0
        ]
        self.file.execute("INSERT OR REPLACE INTO turns VALUES (?, ?)", [key, taken + 1])
        return int(taken) + 1
