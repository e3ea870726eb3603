"""What SQLite's planner is told about the indexes, in the place of measured statistics.

Told nothing, it expects `pipeline = 1` to match ten jobs, and reads the whole history to list the
repair queue. `ANALYZE` does no better: it keeps writers out, and takes an index that is empty today
for a huge one. Fixed estimates give the same plans at every size, so a small test can check them.
"""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.backends.utils import CursorWrapper
from django.db.models import BooleanField, Field, Model

from jobs.accounts.models import Team, User
from jobs.models.pipeline import Pipeline, PipelineVersion, Site

# In rows. Only their order matters.
IN_A_TABLE, WITH_A_COMMON_VALUE, IN_A_PARTIAL_INDEX, WITH_A_RARE_VALUE = 10**6, 10**4, 10**3, 10
SHORT_TABLES = (Site, Pipeline, PipelineVersion, User, Team)


def tell_the_planner(using: str = DEFAULT_DB_ALIAS, **kwargs: Any) -> None:
    if connections[using].vendor != "sqlite":
        return
    with transaction.atomic(using), connections[using].cursor() as cursor:
        rows = [row for model in apps.get_models() for row in _estimates(cursor, model)]
        cursor.execute("ANALYZE sqlite_master")  # Makes the table, and measures nothing.
        cursor.execute("DELETE FROM sqlite_stat1")
        cursor.executemany("INSERT INTO sqlite_stat1 VALUES (%s, %s, %s)", rows)
        cursor.execute("ANALYZE sqlite_master")  # Reads it again.


def _estimates(cursor: CursorWrapper, model: type[Model]) -> Iterator[tuple[str, str, str]]:
    """Yield an estimate for each of a model's indexes.

    It gives the index's rows, and those that share its first column, its first two, and so on.
    """
    table = model._meta.db_table
    common = {field.column for field in model._meta.concrete_fields if _has_few_values(field)}
    cursor.execute('SELECT name, "unique", partial FROM pragma_index_list(%s)', [table])
    for index, unique, partial in cursor.fetchall():
        rows = [IN_A_PARTIAL_INDEX if partial else IN_A_TABLE]
        cursor.execute("SELECT name FROM pragma_index_info(%s) ORDER BY seqno", [index])
        for (column,) in cursor.fetchall():
            most = WITH_A_COMMON_VALUE if column in common else WITH_A_RARE_VALUE
            rows.append(min(most, rows[-1] // 2) or 1)
        if unique:
            rows[-1] = 1
        yield table, index, " ".join([*map(str, rows), "noskipscan"])


def _has_few_values(field: "Field[Any, Any]") -> bool:
    return (
        bool(field.choices)
        or isinstance(field, BooleanField)
        or field.related_model in SHORT_TABLES
    )
