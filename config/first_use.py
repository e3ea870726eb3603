"""Creates or upgrades the database before a command needs it."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from jobs import files
from jobs.errors import Refusal
from repair.operations import broker_trust
from repair.operations.backups import check_none_is_under_way

logger = logging.getLogger(__name__)

RETRY_SECONDS = 2
ADVISORY_LOCK = 0x6D656E64  # "mend"


def migrate_if_needed(*, wait: bool = False) -> None:
    """Migrate the database if it is behind, and apply the one setting that depends on its age.

    With `wait`, a database that is restarting or being restored only delays the command.
    """
    while True:
        try:
            _migrate_if_behind()
            return broker_trust.settle()
        except (OperationalError, Refusal) as error:
            if not wait:
                raise
            logger.warning("Waiting for the database: %s", error)
            connection.close()
            time.sleep(RETRY_SECONDS)


def _migrate_if_behind() -> None:
    # Even looking needs the file lock: two first connections race to switch SQLite to WAL.
    with files.locked(settings.MENDERY_PRIVATE, patience=inf):
        check_none_is_under_way()
        if _is_behind():
            with _alone_in_postgresql():
                call_command("migrate", verbosity=0, skip_checks=True)


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


@contextmanager
def _alone_in_postgresql() -> Iterator[None]:
    """Hold an advisory lock on PostgreSQL, as processes on other machines may be starting too."""
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
    try:
        yield
    finally:
        connection.close()
