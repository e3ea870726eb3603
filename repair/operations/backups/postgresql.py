"""Copies PostgreSQL databases with pg_dump and pg_restore, and fills one from SQLite."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, transaction

from jobs.db import upkeep
from jobs.errors import Refusal
from jobs.models.counts import COUNTS
from jobs.sdk.secrets import redact

ANY_OWNER = ("--no-owner", "--no-privileges", "--no-comments")
MIGRATIONS = "django_migrations"


def dump(to: Path) -> None:
    _run("pg_dump", "--format=custom", f"--file={to}", *ANY_OWNER)


def load(file: Path) -> None:
    """Load a dump into a database that has none of our tables."""
    _run("pg_restore", "--single-transaction", *ANY_OWNER, str(file))


def clear() -> None:
    """Drop our tables, and the functions of their triggers."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE IF EXISTS {_listed([*_columns(), MIGRATIONS])} CASCADE")
        counting = [trigger.name for counts in COUNTS for trigger in counts.triggers()]
        cursor.execute(f"DROP FUNCTION IF EXISTS {_listed(['mendery_refuse', *counting])}")


def fill_from_sqlite(file: Path) -> None:
    """Copy a SQLite file's rows into the database.

    Both must be migrated. SQLite keeps each value as text that PostgreSQL can read.
    """
    upkeep.stop_counting()
    with closing(sqlite3.connect(file)) as old, transaction.atomic(), connection.cursor() as new:
        new.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        new.execute("DELETE FROM auth_permission; DELETE FROM django_content_type")
        for table, columns in _columns().items():
            names = _listed(columns)
            with (
                connection.wrap_database_errors,
                new.copy(f'COPY "{table}" ({names}) FROM STDIN') as copy,
            ):
                for row in old.execute(f'SELECT {names} FROM "{table}"'):
                    copy.write_row(row)
        models = apps.get_models(include_auto_created=True)
        for sql in connection.ops.sequence_reset_sql(no_style(), models):
            new.execute(sql)
    upkeep.start_counting()


def _columns() -> dict[str, list[str]]:
    return {
        model._meta.db_table: [field.column for field in model._meta.concrete_fields]
        for model in apps.get_models(include_auto_created=True)
    }


def _listed(names: list[str]) -> str:
    return ", ".join(map(connection.ops.quote_name, names))


def _run(program: str, *arguments: str) -> None:
    """Run a PostgreSQL tool with the arguments that Django would give psql.

    The password goes in the environment.
    """
    (_, *where, name), env = connection.client.settings_to_cmd_args_env(
        connection.settings_dict, []
    )
    command = [program, *where, f"--dbname={name}", "--no-password", *arguments]
    try:
        done = subprocess.run(
            command, env={**os.environ, **(env or {})}, capture_output=True, text=True
        )
    except FileNotFoundError:
        raise Refusal(f"{program} is not installed. It comes with PostgreSQL's client.") from None
    if done.returncode:
        raise Refusal(redact(f"{program} failed: {done.stderr.strip()[-1000:]}"))
