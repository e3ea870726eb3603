"""The Celery app and its two tasks. Retries, results and schedules all live in the database."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from celery import Celery
from django.conf import settings
from django.db import OperationalError

from config.slots import Slots
from jobs.engine import dispatch
from jobs.engine.worker_loop import WorkerLoop

logger = logging.getLogger(__name__)

SLICE_SECONDS = 10

app = Celery("mendery")
app.set_default()
app.conf.update(
    broker_url=settings.MENDERY_BROKER_URL or "filesystem://localhost",
    broker_transport=None if settings.MENDERY_BROKER_URL else "config.broker:Transport",
    broker_transport_options=settings.MENDERY_BROKER_OPTIONS,
    broker_use_ssl=settings.MENDERY_BROKER_TLS,
    broker_connection_timeout=2,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_channel_error_retry=True,
    task_default_queue="mendery",
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_proc_alive_timeout=30,
)


@contextmanager
def _task() -> Iterator[Slots]:
    try:
        with Slots.of_this_worker() as slots:
            yield slots
    except OperationalError as error:  # The scheduler will send another message.
        logger.warning("A worker could not use the database: %s", error)


@app.task(name=dispatch.RUN_JOB)
def run_job(job_id: int) -> None:
    """Run a person's re-run. It needs no slot, unless it comes to a slow step."""
    with _task() as slots, WorkerLoop(stopping=slots.stopping, may_be_slow=slots.take) as loop:
        loop.run_job(job_id)


@app.task(name=dispatch.RUN_DUE)
def run_due() -> None:
    more = False
    with _task() as slots:
        slots.announce()
        if slots.take():
            with WorkerLoop(stopping=slots.stopping) as loop:
                more = loop.run_due(SLICE_SECONDS)
    if more:  # Only now that the slot is free, for whichever process gets this.
        dispatch.send([(dispatch.RUN_DUE, ())])
