"""What lists rely on and no migration can express. It is put in place after every `migrate`."""

import logging
from typing import Any

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, transaction

from jobs.db.evidence import present_triggers
from jobs.models import job_count

logger = logging.getLogger(__name__)

# As Django writes `contains` and `icontains`.
TRIGRAM_INDEXES = {
    "jobs_by_words": "jobs_job USING gin (words gin_trgm_ops) WHERE failure_id IS NOT NULL",
    "pages_by_words": "jobs_page USING gin "
    "(UPPER(title) gin_trgm_ops, UPPER(key) gin_trgm_ops, UPPER(path) gin_trgm_ops)",
}


def stop_counting(using: str = DEFAULT_DB_ALIAS, **kwargs: Any) -> None:
    """Drop the counting triggers, or a migration could not alter a column that they name."""
    connection = connections[using]
    on = " ON jobs_job" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for name in set(dict(job_count.triggers(connection.vendor))) & present_triggers(using):
            cursor.execute(f"DROP TRIGGER {name}{on}")


def start_counting(using: str = DEFAULT_DB_ALIAS, **kwargs: Any) -> None:
    connection = connections[using]
    if "jobs_jobcount" not in connection.introspection.table_names():
        return
    with transaction.atomic(using), connection.cursor() as cursor:
        present, triggers = present_triggers(using), job_count.triggers(connection.vendor)
        # On PostgreSQL, making a trigger keeps writers out until the count is committed.
        if missing := [
            sql for name, statements in triggers if name not in present for sql in statements
        ]:
            for sql in [*missing, *job_count.RECOUNT]:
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
