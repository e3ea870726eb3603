import logging
import os
import sys
import warnings
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import Error, connection

from config.celery import app
from config.slots import Slots
from config.supervisor import follow_supervisor
from jobs.engine import dispatch, presence
from jobs.models import Presence
from repair.management.base import MenderyCommand, Subject, count


def add_workers(parser: ArgumentParser) -> None:
    text = "how many jobs to run at once; one more process is kept for editors' re-runs"
    parser.add_argument("--workers", type=count, default=2, metavar="N", help=text)


class Command(MenderyCommand):
    help = "Run a Celery worker alone."
    subject = Subject.RUNNING

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_workers(parser)

    def handle(self, *, workers: int, **options: Any) -> None:
        follow_supervisor()
        connection.close()  # A connection must not cross a fork.
        os.environ["CELERY_SKIP_CHECKS"] = "1"
        warnings.simplefilter("ignore", SecurityWarning)  # About root and pickle; we use JSON.

        with Slots.create(workers, settings.MENDERY_PRIVATE) as slots:
            signals.setup_logging.connect(_keep_our_logging)
            signals.worker_ready.connect(_introduce)
            signals.worker_shutting_down.connect(lambda **kwargs: slots.stop(), weak=False)
            worker = app.Worker(
                pool_cls="prefork",
                concurrency=workers + 1,
                quiet=True,
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
            )
            try:
                worker.start()
            finally:
                with suppress(Error):
                    presence.leave(Presence.Kind.WORKER, slots.name)
        sys.exit(worker.exitcode)


def _keep_our_logging(**kwargs: object) -> None:
    """Keep Celery from configuring the log: while this signal has a receiver, it does not."""
    logging.getLogger("celery.worker.strategy").setLevel(logging.ERROR)  # Each expired hint.


def _introduce(**kwargs: object) -> None:
    dispatch.send([(dispatch.RUN_DUE, ())])
