import logging
import threading
import time
from contextlib import suppress
from queue import PriorityQueue
from typing import Any

from django.db import Error, connection

from config.passes import MESSAGING, THREADS, UPKEEP, Lane, Pass
from config.supervisor import follow_supervisor, stop_requested
from jobs.engine import presence
from jobs.engine.worker_loop import process_name
from jobs.models import Presence
from repair.management.base import MenderyCommand, Subject

logger = logging.getLogger(__name__)

Turns = PriorityQueue[tuple[float, int, Pass]]


class Command(MenderyCommand):
    help = "Run the scheduler alone. Two or more can run at once."
    subject = Subject.RUNNING

    def handle(self, **options: Any) -> None:
        stop = stop_requested()
        follow_supervisor()
        duties = [Pass(_announce, presence.ANNOUNCE_SECONDS, Lane.WORKERS), *UPKEEP, *MESSAGING]
        turns = {lane: Turns() for lane in Lane}
        for number, duty in enumerate(duties):
            turns[duty.lane].put((0, number, duty))
        threads = [
            threading.Thread(target=_take_turns, args=(turns[lane], stop), name=lane.name.lower())
            for lane, count in THREADS.items()
            for _ in range(count)
        ]
        for thread in threads:
            thread.start()
        connection.close()
        stop.wait()
        for thread in threads:
            thread.join()
        with suppress(Error):
            presence.leave(Presence.Kind.SCHEDULER, process_name())


def _announce() -> int:
    presence.announce(Presence.Kind.SCHEDULER, process_name())
    return 1


def _take_turns(turns: Turns, stop: threading.Event) -> None:
    """Run whichever of a lane's passes is due next, again and again."""
    due_at, number, duty = turns.get()
    while not stop.wait(max(due_at - time.monotonic(), 0)):
        hurries = _run(duty) and duty.lane is Lane.BATCHES
        turns.put((time.monotonic() + (0 if hurries else duty.every_seconds), number, duty))
        due_at, number, duty = turns.get()
    connection.close()


def _run(duty: Pass) -> int:
    try:
        return duty.run()
    except Error as error:
        logger.warning("%s could not use the database: %s", duty.run.__name__, error)
        connection.close()
    except Exception:
        logger.exception("%s failed.", duty.run.__name__)
    return 0
