"""What lists rely on and no migration can express. It is put in place after every `migrate`."""

import logging
from itertools import chain
from typing import Any

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, transaction

from jobs.db.evidence import present_triggers
from jobs.models.counts import COUNTS

logger = logging.getLogger(__name__)

# As Django writes `contains` and `icontains`.
TRIGRAM_INDEXES = {
    "jobs_by_words": "jobs_job USING gin (words gin_trgm_ops) WHERE failure_id IS NOT NULL",
    "pages_by_words": "jobs_page USING gin "
    "(UPPER(title) gin_trgm_ops, UPPER(key) gin_trgm_ops, UPPER(path) gin_trgm_ops)",
}


def stop_counting(using: str = DEFAULT_DB_ALIAS, **kwargs: Any) -> None:
    """Drop the counting triggers, or a migration could not alter a column that they name."""
    connection, present = connections[using], present_triggers(using)
    with connection.cursor() as cursor:
        for trigger in (each for counts in COUNTS for each in counts.triggers()):
            if trigger.name in present:
                on = f" ON {trigger.table}" if connection.vendor == "postgresql" else ""
                cursor.execute(f"DROP TRIGGER {trigger.name}{on}")


def start_counting(using: str = DEFAULT_DB_ALIAS, **kwargs: Any) -> None:
    connection = connections[using]
    tables = connection.introspection.table_names()
    if not (migrated := [counts for counts in COUNTS if counts.table in tables]):
        return
    with transaction.atomic(using), connection.cursor() as cursor:
        present = present_triggers(using)
        for counts in migrated:
            # On PostgreSQL, making a trigger keeps writers out until the count is committed.
            missing = [each for each in counts.triggers() if each.name not in present]
            making = (each.statements(connection.vendor, counts.insert) for each in missing)
            for sql in chain(*making, counts.recount) if missing else ():
                cursor.execute(sql)
    if connection.vendor == "postgresql":
        _index_words(using)


def _index_words(using: str) -> None:
    try:
        with transaction.atomic(using), connections[using].cursor() as cursor:
            cursor.execute("SELECT indexname FROM pg_indexes WHERE indexname LIKE '%by_words'")
            for name in set(TRIGRAM_INDEXES) - {name for (name,) in cursor.fetchall()}:
                cursor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
                cursor.execute(f"CREATE INDEX {name} ON {TRIGRAM_INDEXES[name]}")
    except DatabaseError as error:
        logger.warning("Searching will be slower, since pg_trgm cannot be used: %s", error)
