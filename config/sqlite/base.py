"""Django's SQLite backend, with a fairer wait for the write lock."""

import random
import sqlite3
import time

from django.db.backends.sqlite3 import base


class DatabaseWrapper(base.DatabaseWrapper):
    def _start_transaction_under_autocommit(self) -> None:
        """Poll for the lock every millisecond or so.

        SQLite's own wait backs off to 100 ms, so the longer a writer has waited the less often
        it looks, and busy workers starve an editor's click.
        """
        timeout = self.settings_dict["OPTIONS"]["timeout"]
        deadline = time.monotonic() + timeout
        with self.wrap_database_errors:
            self.connection.execute("PRAGMA busy_timeout = 0")
            try:
                while not self._try_to_begin(last_try=time.monotonic() > deadline):
                    time.sleep(random.uniform(0.0005, 0.002))
            finally:
                self.connection.execute(f"PRAGMA busy_timeout = {int(timeout * 1000)}")

    def _try_to_begin(self, *, last_try: bool) -> bool:
        try:
            self.connection.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if last_try or not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            return False
        return True
