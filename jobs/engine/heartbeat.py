"""The thread that renews a worker's leases, and passes on the progress of its step."""

import logging
import threading
import time
from collections.abc import Collection
from uuid import UUID

from django.conf import settings
from django.db import Error, connection, transaction

from jobs.engine.leases import expiry
from jobs.models import Lease

logger = logging.getLogger(__name__)

Progress = tuple[float | None, str]
NO_PROGRESS: Progress = (None, "")


class Heartbeat(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="heartbeat", daemon=True)
        self.tokens: Collection[UUID] = ()
        self.progress = NO_PROGRESS
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()
        self.join()

    def run(self) -> None:
        every = settings.MENDERY_LEASE_SECONDS / 4  # Two beats can fail without harm.
        renewed_at, shown = time.monotonic(), NO_PROGRESS
        while not self._stopped.wait(min(every, 0.5)):
            tokens, progress = self.tokens, self.progress
            due = time.monotonic() - renewed_at >= every or progress != shown
            if tokens and due and self._renew(tokens, progress):
                renewed_at, shown = time.monotonic(), progress
        connection.close()

    def _renew(self, tokens: Collection[UUID], progress: Progress) -> bool:
        # One that is locked is being ended. Waiting for it could deadlock with that commit.
        free = Lease.objects.filter(token__in=tokens).select_for_update(skip_locked=True)
        try:
            with transaction.atomic():
                Lease.objects.filter(token__in=free.values("token")).update(
                    expires_at=expiry(), progress=progress[0], progress_note=progress[1]
                )
        except Error as error:
            logger.warning("A lease could not be renewed: %s", error)
            connection.close()
            return False
        return True
