"""Django's SQLite backend, with a fairer wait for the write lock."""

import random
import sqlite3
import time

from django.db.backends.sqlite3 import base

SHORTEST_NAP, LONGEST_NAP = 0.0002, 0.002


class DatabaseWrapper(base.DatabaseWrapper):
    def _start_transaction_under_autocommit(self) -> None:
        """Poll for the lock, at least every two milliseconds.

        SQLite's own wait backs off to 100 ms, so the longer a writer has waited the less often
        it looks, and busy workers starve an editor's click.
        """
        timeout = self.settings_dict["OPTIONS"]["timeout"]
        began = time.monotonic()
        with self.wrap_database_errors:
            self.connection.execute("PRAGMA busy_timeout = 0")
            try:
                while not self._try_to_begin(last_try=time.monotonic() > began + timeout):
                    waited = time.monotonic() - began
                    time.sleep(
                        random.uniform(0.5, 1) * min(SHORTEST_NAP + waited / 20, LONGEST_NAP)
                    )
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
