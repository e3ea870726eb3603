"""The thread that renews a worker's lease while a step runs, and passes on its progress."""

import logging
import threading
import time
from uuid import UUID

from django.conf import settings
from django.db import Error, connection

from jobs.engine.leases import expiry
from jobs.models import Lease

logger = logging.getLogger(__name__)

Progress = tuple[float | None, str]
NO_PROGRESS: Progress = (None, "")


class Heartbeat(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="heartbeat", daemon=True)
        self.token: UUID | None = None
        self.progress = NO_PROGRESS
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()
        self.join()

    def run(self) -> None:
        every = settings.MENDERY_LEASE_SECONDS / 4  # Two beats can fail without harm.
        renewed_at, shown = time.monotonic(), NO_PROGRESS
        while not self._stopped.wait(min(every, 0.5)):
            token, progress = self.token, self.progress
            due = time.monotonic() - renewed_at >= every or progress != shown
            if token and due and self._renew(token, progress):
                renewed_at, shown = time.monotonic(), progress
        connection.close()

    def _renew(self, token: UUID, progress: Progress) -> bool:
        try:
            Lease.objects.filter(token=token).update(
                expires_at=expiry(), progress=progress[0], progress_note=progress[1]
            )
        except Error as error:
            logger.warning("A lease could not be renewed: %s", error)
            connection.close()
            return False
        return True
