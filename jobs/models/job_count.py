"""Exact counts of jobs that cost the same however many there are.

Triggers add a row of -1 and one of +1 for each change, in its transaction, so that writers never
wait for each other and no code can forget to. A pass folds those rows into one for each kind.
"""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db import models

from jobs.accounts.models import Team
from jobs.models.pipeline import Pipeline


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


KIND = [f.column for f in JobCount._meta.concrete_fields if f.name not in ("id", "jobs", "folded")]
_COLUMNS = ", ".join(f'"{column}"' for column in KIND)
_INSERT = f"INSERT INTO jobs_jobcount ({_COLUMNS}, jobs, folded)"
RECOUNT = [
    "DELETE FROM jobs_jobcount",
    f"{_INSERT} SELECT {_COLUMNS}, COUNT(*), TRUE FROM jobs_job GROUP BY {_COLUMNS}",
]
TAKE_CHANGES = f"DELETE FROM jobs_jobcount WHERE NOT folded RETURNING {_COLUMNS}, jobs"


def triggers(vendor: str) -> Iterator[tuple[str, list[str]]]:
    """Each trigger's name, and the statements that make it. No job is ever deleted."""
    old, new = (", ".join(f'{row}."{column}"' for column in KIND) for row in ("OLD", "NEW"))
    differs = "IS NOT" if vendor == "sqlite" else "IS DISTINCT FROM"
    for verb, when, rows in [
        ("insert", "", f"({new}, 1, FALSE)"),
        ("update", f"WHEN (({old}) {differs} ({new}))", f"({old}, -1, FALSE), ({new}, 1, FALSE)"),
    ]:
        name, body = f"jobs_job_count_{verb}", f"{_INSERT} VALUES {rows};"
        trigger = f"CREATE TRIGGER {name} AFTER {verb} ON jobs_job FOR EACH ROW {when}"
        if vendor == "sqlite":
            yield name, [f"{trigger} BEGIN {body} END"]
        else:
            function = f"CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql"
            yield (
                name,
                [
                    f"{function} AS $$ BEGIN {body} RETURN NULL; END $$",
                    f"{trigger} EXECUTE FUNCTION {name}()",
                ],
            )
