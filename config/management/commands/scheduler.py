import logging
import threading
from contextlib import suppress
from typing import Any

from django.db import Error, connection

from config.passes import MESSAGING, UPKEEP, Pass
from config.supervisor import follow_supervisor, stop_requested
from jobs.engine import presence
from jobs.engine.worker_loop import process_name
from jobs.models import Presence
from repair.management.base import MenderyCommand, Subject

logger = logging.getLogger(__name__)


class Command(MenderyCommand):
    help = "Run the scheduler alone. Two or more can run at once."
    subject = Subject.RUNNING

    def handle(self, **options: Any) -> None:
        stop = stop_requested()
        follow_supervisor()
        # A thread each, so that a site or a broker that is slow to answer delays no rescue.
        threads = [
            threading.Thread(target=_repeat, args=(each, stop), name=each.run.__name__)
            for each in [*UPKEEP, *MESSAGING]
        ]
        for thread in threads:
            thread.start()
        _repeat(Pass(_announce, presence.ANNOUNCE_SECONDS), stop)
        for thread in threads:
            thread.join()
        with suppress(Error):
            presence.leave(Presence.Kind.SCHEDULER, process_name())


def _announce() -> int:
    presence.announce(Presence.Kind.SCHEDULER, process_name())
    return 1


def _repeat(duty: Pass, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            duty.run()
        except Error as error:
            logger.warning("%s could not use the database: %s", duty.run.__name__, error)
            connection.close()
        except Exception:
            logger.exception("%s failed.", duty.run.__name__)
        stop.wait(duty.every_seconds)
    connection.close()
