"""Keeps each report on disk until Mendery has taken it."""

import json
import logging
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mendery_client.files import locked, made, new_name, write_whole
from mendery_client.server import PATIENCE, Refused, Server, Unavailable

logger = logging.getLogger("mendery_client")

PAUSES_BETWEEN_TRIES = (1, 5, 30)
"""In seconds. The last is repeated for as long as Mendery is down."""
PATIENCE_OF_A_TASK = 2.0
SECONDS_A_COUNT = 10


@dataclass(frozen=True)
class Outbox:
    server: Server
    spool: Path

    def send(self, report: dict[str, Any]) -> None:
        """Keep a report, and deliver it at once unless Mendery has just failed to answer."""
        try:
            self._keep("reports", report)
        except OSError as error:
            logger.error("A report cannot be kept in %s, so it gets one try: %s", self.spool, error)
            self.server.post("reports", report, PATIENCE_OF_A_TASK)
        else:
            self.deliver(PATIENCE_OF_A_TASK, unless_failed_within=2 * PAUSES_BETWEEN_TRIES[-1])

    def deliver(self, patience: float = PATIENCE, unless_failed_within: float = 0) -> bool:
        """Send what waits, oldest first, for about `patience` seconds. Say whether all is well."""
        folder, began = self.spool / "outbox", time.monotonic()
        with locked(folder) as is_ours:
            failed = folder / "failed"
            if not is_ours:
                return True
            if failed.exists() and abs(time.time() - failed.stat().st_mtime) < unless_failed_within:
                return False
            try:
                for path in sorted(folder.glob("*.json")):
                    if time.monotonic() - began < patience:
                        self._deliver(path, patience)
            except Unavailable as error:
                logger.warning("Reports wait in %s for Mendery (%s).", folder, error)
                failed.touch()
                return False
            failed.unlink(missing_ok=True)
        return True

    def count_success(self, task: str) -> None:
        path = made(self.spool / "successes") / str(int(time.time() // SECONDS_A_COUNT))
        with path.open("a", encoding="ascii") as file:
            file.write(f"{json.dumps(task)}\n")

    def keep_counts(self) -> None:
        """Make one report of the successes that no process is adding to any more."""
        folder, ended = self.spool / "successes", (time.time() - 1) // SECONDS_A_COUNT
        with locked(folder) as is_ours:
            paths = [p for p in folder.glob("[0-9]*") if int(p.name) < ended] if is_ours else []
            for path in paths:
                lines = path.read_text("ascii").splitlines()
                path.unlink()
                if lines:
                    self._keep("successes", {"counts": Counter(map(json.loads, lines))})

    def _keep(self, route: str, body: dict[str, Any]) -> None:
        write_whole(self.spool / "outbox" / f"{new_name()}.json", json.dumps([route, body]))

    def _deliver(self, path: Path, patience: float) -> None:
        try:
            route, body = json.loads(path.read_bytes())
            self.server.post(route, body, patience)
        except (Refused, ValueError) as error:
            kept = path.replace(made(self.spool / "refused") / path.name)
            logger.error("Mendery refused a report (%s). It is kept as %s.", error, kept)
        else:
            path.unlink()
