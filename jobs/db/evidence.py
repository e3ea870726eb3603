"""Triggers by which the database itself refuses to rewrite evidence.

They are installed after every `migrate`, not in a migration, because SQLite drops a table's
triggers whenever Django rebuilds it to alter a column.
"""

from collections.abc import Iterator
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, transaction

MESSAGE = "Evidence cannot be changed or deleted"

# Each table, and when an update of one of its rows is refused. A delete always is.
TABLES = {
    "jobs_attachment": "TRUE",
    "jobs_attempt": "OLD.finished_at IS NOT NULL",
    "jobs_event": "TRUE",
    "jobs_failure": "TRUE",
    "jobs_pipelineversion": "TRUE",
    "jobs_review": "TRUE",
    "jobs_revision": "TRUE",
}

POSTGRESQL_FUNCTION = f"""
    CREATE OR REPLACE FUNCTION mendery_refuse() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN RAISE EXCEPTION '{MESSAGE}' USING ERRCODE = 'integrity_constraint_violation'; END $$
"""


def triggers(vendor: str) -> Iterator[tuple[str, str, str]]:
    """Yield each trigger's table, name and definition."""
    for table, finished in TABLES.items():
        rules = {
            "update": f"UPDATE ON {table} FOR EACH ROW WHEN ({finished})",
            "delete": f"DELETE ON {table} FOR EACH ROW",
        }
        if vendor == "sqlite":
            # INSERT OR REPLACE deletes the old row without firing the delete trigger.
            taken = f"EXISTS (SELECT 1 FROM {table} WHERE id = NEW.id)"
            rules["replace"] = f"INSERT ON {table} FOR EACH ROW WHEN {taken}"
            refuse = f"BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"
        else:
            rules["truncate"] = f"TRUNCATE ON {table}"
            refuse = "EXECUTE FUNCTION mendery_refuse()"
        for verb, rule in rules.items():
            yield table, f"{table}_no_{verb}", f"BEFORE {rule} {refuse}"


def present_triggers(using: str = DEFAULT_DB_ALIAS) -> set[str]:
    connection = connections[using]
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        else:
            cursor.execute("SELECT tgname FROM pg_trigger WHERE pg_table_is_visible(tgrelid)")
        return {name for (name,) in cursor.fetchall()}


def missing_triggers(using: str = DEFAULT_DB_ALIAS) -> list[tuple[str, str, str]]:
    present = present_triggers(using)
    return [trigger for trigger in triggers(connections[using].vendor) if trigger[1] not in present]


def protect(using: str = DEFAULT_DB_ALIAS, **kwargs: Any) -> None:
    connection = connections[using]
    tables = connection.introspection.table_names()
    with transaction.atomic(using), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(POSTGRESQL_FUNCTION)
        for table, name, definition in missing_triggers(using):
            if table in tables:
                cursor.execute(f"CREATE TRIGGER {name} {definition}")
