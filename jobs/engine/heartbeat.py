"""The thread that renews a worker's leases, and passes on the progress of its step."""

import logging
import threading
import time
from collections.abc import Collection
from uuid import UUID

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import Expression
from django.db.models.functions import Now

from jobs.engine.leases import expiry
from jobs.models import Lease

logger = logging.getLogger(__name__)

Progress = tuple[float | None, str]
NO_PROGRESS: Progress = (None, "")
PATIENCE_SECONDS = 3
"""How long a job of a group waits for its turn, before it is left for another worker."""


class Heartbeat(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="heartbeat", daemon=True)
        self.tokens: Collection[UUID] = ()
        self.turn: tuple[UUID, float] | None = None
        """The lease whose steps are running, and since when."""
        self.progress = NO_PROGRESS
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()
        self.join()

    def run(self) -> None:
        every = settings.MENDERY_LEASE_SECONDS / 4  # Two beats can fail without harm.
        renewed_at, shown = time.monotonic(), NO_PROGRESS
        while not self._stopped.wait(min(every, 0.5)):
            tokens, progress = self._let_the_held_up_go(self.tokens), self.progress
            due = time.monotonic() - renewed_at >= every or progress != shown
            if tokens and due and self._renew(tokens, progress, expiry()):
                renewed_at, shown = time.monotonic(), progress
        connection.close()

    def _let_the_held_up_go(self, tokens: Collection[UUID]) -> Collection[UUID]:
        """End the leases of jobs that wait for a slow neighbour, and return those to renew."""
        turn = self.turn
        if len(tokens) < 2 or turn is None or time.monotonic() < turn[1] + PATIENCE_SECONDS:
            return tokens
        self._renew({*tokens} - {turn[0]}, NO_PROGRESS, Now())
        return [turn[0]]

    def _renew(self, tokens: Collection[UUID], progress: Progress, until: Expression) -> bool:
        # One that is locked is being ended. Waiting for it could deadlock with that commit.
        free = Lease.objects.filter(token__in=tokens).select_for_update(skip_locked=True)
        try:
            with transaction.atomic():
                Lease.objects.filter(token__in=free.values("token")).update(
                    expires_at=until, progress=progress[0], progress_note=progress[1]
                )
        except Error as error:
            logger.warning("A lease could not be renewed: %s", error)
            connection.close()
            return False
        return True
