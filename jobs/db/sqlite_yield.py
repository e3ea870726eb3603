"""Lets other writers in during long work, since SQLite has one writer at a time."""

import time

from django.db import connection

QUIET_SECONDS = 0.015
LONGEST_TURN_SECONDS = 0.3


def yield_to_other_writers() -> None:
    """Wait while others commit, for `LONGEST_TURN_SECONDS` at most.

    Call it between transactions.
    """
    if connection.vendor != "sqlite":
        return
    deadline, before = time.monotonic() + LONGEST_TURN_SECONDS, None
    while (now := _data_version()) != before and time.monotonic() < deadline:
        before = now
        time.sleep(QUIET_SECONDS)


def let_a_waiting_writer_in() -> None:
    """Pause for just longer than one that waits for the lock sleeps between its tries."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(0.003)


def _data_version() -> int:
    """Return a number that changes with each commit of another connection."""
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA data_version")
        return int(cursor.fetchone()[0])
