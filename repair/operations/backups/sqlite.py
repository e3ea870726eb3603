"""Copies SQLite databases through SQLite's own backup interface."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from django.db import connection

from jobs.errors import Refusal


def dump(to: Path) -> None:
    """Copy the database in one step, which reads one moment of it and keeps no writer waiting."""
    connection.ensure_connection()
    with closing(sqlite3.connect(to)) as copy, connection.wrap_database_errors:
        connection.connection.backup(copy)


def load(file: Path, first: str) -> None:
    """Replace the whole database. `first` is SQL that must take effect with it."""
    connection.ensure_connection()
    with closing(sqlite3.connect(file)) as copy, connection.wrap_database_errors:
        copy.execute(first)
        copy.backup(connection.connection)


def upgrade(file: Path) -> None:
    """Bring a copy to this version's tables, in a process whose database it is."""
    env = os.environ | {"MENDERY_DATABASE_URL": f"sqlite:///{quote(str(file))}"}
    command = [sys.executable, "-P", "-m", "config", "migrate"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        raise Refusal(f"The backup could not be upgraded: {done.stderr.strip()[-500:]}")
