"""Exact counts of jobs and pages, which cost the same however many there are.

Triggers add a row of -1 and one of +1 for each change, in its transaction, so that writers never
wait for each other and no code can forget to. A pass folds those rows into one for each kind.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models

from jobs.accounts.models import Team
from jobs.models.pipeline import Pipeline, Site


def _key(to: type[models.Model] | str) -> "models.ForeignKey[Any, Any]":
    return models.ForeignKey(
        to, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )


class JobCount(models.Model):
    """A count of the jobs of one kind.

    Its columns are named as a job's, so that one condition serves for both.
    """

    pipeline = _key(Pipeline)
    task = _key(Pipeline)
    state = models.CharField(max_length=50)
    stage = models.CharField(max_length=80)
    step = models.CharField(max_length=60)
    code = models.CharField(max_length=60)
    field = models.CharField(max_length=100)
    priority = models.SmallIntegerField()
    held = models.BooleanField()
    owner = _key(settings.AUTH_USER_MODEL)
    claimed_by = _key(settings.AUTH_USER_MODEL)
    team = _key(Team)
    authors = models.TextField(blank=True)
    unseconded = models.TextField(blank=True)

    jobs = models.BigIntegerField()
    folded = models.BooleanField()

    def __str__(self) -> str:
        return f"{self.jobs:,} {self.state}"


class PageCount(models.Model):
    """A count of the pages of one kind."""

    site = _key(Site)
    pipeline = _key(Pipeline)
    visibility = models.CharField(max_length=20)
    has_open_job = models.BooleanField()

    pages = models.BigIntegerField()
    folded = models.BooleanField()

    def __str__(self) -> str:
        return f"{self.pages:,} {self.visibility}"


@dataclass(frozen=True)
class Trigger:
    name: str
    after: str
    table: str
    rows: str
    """What it adds to the counts."""
    when: str = ""

    def statements(self, vendor: str, insert: str) -> list[str]:
        when = self.when.replace("DIFFERS", "IS NOT" if vendor == "sqlite" else "IS DISTINCT FROM")
        head = f"CREATE TRIGGER {self.name} AFTER {self.after} ON {self.table} FOR EACH ROW"
        head, body = f"{head} WHEN ({when})" if when else head, f"{insert} {self.rows};"
        if vendor == "sqlite":
            return [f"{head} BEGIN {body} END"]
        function = f"CREATE OR REPLACE FUNCTION {self.name}() RETURNS trigger LANGUAGE plpgsql"
        return [
            f"{function} AS $$ BEGIN {body} RETURN NULL; END $$",
            f"{head} EXECUTE FUNCTION {self.name}()",
        ]


@dataclass(frozen=True)
class Counts:
    """A table of counts, and how it follows what it counts. No job or page is ever deleted."""

    model: type[models.Model]
    of: str
    """The table that it counts."""
    number: str
    derived: Mapping[str, str]
    """The SQL for each column that the counted row lacks. `{row}` stands for that row."""

    @cached_property
    def kind(self) -> list[str]:
        own = ("id", self.number, "folded")
        return [str(f.column) for f in self.model._meta.concrete_fields if f.name not in own]

    @property
    def table(self) -> str:
        return self.model._meta.db_table

    @property
    def insert(self) -> str:
        return f"INSERT INTO {self.table} ({self._columns}, {self.number}, folded)"

    @property
    def recount(self) -> list[str]:
        return [f"DELETE FROM {self.table}", f"{self.insert} SELECT *, TRUE FROM ({self._true}) t"]

    @property
    def take_changes(self) -> str:
        return f"DELETE FROM {self.table} WHERE NOT folded RETURNING {self._columns}, {self.number}"

    @property
    def mistakes(self) -> str:
        """The query for kinds whose count is wrong. Both its sides are of one moment."""
        both = f"SELECT {self._columns}, -{self.number} n FROM {self.table} UNION ALL {self._true}"
        return f"SELECT 1 FROM ({both}) t GROUP BY {self._columns} HAVING SUM(n) <> 0"

    def triggers(self) -> Iterator[Trigger]:
        old, new, name = self.values("OLD"), self.values("NEW"), f"{self.of}_count"
        yield Trigger(f"{name}_insert", "INSERT", self.of, f"VALUES ({new}, 1, FALSE)")
        own = [column for column in self.kind if column not in self.derived]
        was, now = (", ".join(f'{row}."{column}"' for column in own) for row in ("OLD", "NEW"))
        rows = f"VALUES ({old}, -1, FALSE), ({new}, 1, FALSE)"
        yield Trigger(f"{name}_update", "UPDATE", self.of, rows, f"({was}) DIFFERS ({now})")

    def values(self, row: str, **given: str) -> str:
        sql = {**self.derived, **given}
        return ", ".join(sql.get(c, f'{{row}}."{c}"').format(row=row) for c in self.kind)

    @property
    def _columns(self) -> str:
        return ", ".join(f'"{column}"' for column in self.kind)

    @property
    def _true(self) -> str:
        places = ", ".join(str(place) for place, _ in enumerate(self.kind, 1))
        return f"SELECT {self.values('r')}, COUNT(*) FROM {self.of} r GROUP BY {places}"


class PageCounts(Counts):
    def triggers(self) -> Iterator[Trigger]:
        """Also move a page's count as its job opens and closes, which both need its lock."""
        yield from super().triggers()
        is_open, has_closed = "NEW.closed_at IS NULL", "NEW.closed_at IS NOT NULL"
        yield Trigger("jobs_page_count_open", "INSERT", "jobs_job", self._moving(1), is_open)
        closing = f"OLD.closed_at IS NULL AND {has_closed}"
        yield Trigger("jobs_page_count_close", "UPDATE", "jobs_job", self._moving(-1), closing)

    def _moving(self, more_open: int) -> str:
        return " UNION ALL ".join(
            f"SELECT {self.values('p', has_open_job=side)}, {by}, FALSE "
            "FROM jobs_page p WHERE p.id = NEW.page_id"
            for side, by in (("TRUE", more_open), ("FALSE", -more_open))
        )


HAS_OPEN_JOB = "EXISTS (SELECT 1 FROM jobs_job WHERE page_id = {row}.id AND closed_at IS NULL)"
COUNTS = [
    Counts(JobCount, "jobs_job", "jobs", {}),
    PageCounts(PageCount, "jobs_page", "pages", {"has_open_job": HAS_OPEN_JOB}),
]
