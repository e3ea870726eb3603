"""What every line of the log carries: the job that it is about, and no credential."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any

from pythonjsonlogger.json import JsonFormatter

from jobs.sdk.secrets import redact

_job: ContextVar[tuple[int, str] | None] = ContextVar("job", default=None)


@contextmanager
def about(job_id: int, correlation_id: object) -> Iterator[None]:
    """Name this job in the lines that are logged meanwhile, be they a step's own or a library's."""
    token = _job.set((job_id, str(correlation_id)))
    try:
        yield
    finally:
        _job.reset(token)


class Plain(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        job = _job.get()
        return super().formatMessage(record) + (f" [{job[1]}]" if job else "")

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


class Json(JsonFormatter):
    def __init__(self) -> None:
        names = {"levelname": "level", "name": "logger", "exc_info": "traceback"}
        super().__init__(
            ["levelname", "name", "process", "message"], rename_fields=names, timestamp="time"
        )

    def process_log_record(self, log_data: dict[str, Any]) -> dict[str, Any]:
        if job := _job.get():
            log_data |= {"job": job[0], "correlation_id": job[1]}
        plain = (int, float, datetime, type(None))
        return {k: v if isinstance(v, plain) else redact(str(v)) for k, v in log_data.items()}
