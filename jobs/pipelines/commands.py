"""The programs that Mendery may run. Only a file on the server defines them, never a pipeline."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Annotated

from pydantic import Field

from jobs.pipelines.base_schema import FieldName, Line, Seconds, Table
from jobs.sdk import SecretName, StepError, secret
from jobs.sdk.secrets import redact
from jobs.sdk.steps import DEFAULT_TIME_LIMIT

INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR")
QUOTED_CHARACTERS = 800


class Command(Table):
    run: Annotated[list[str], Field(min_length=1)]
    label: Line = ""
    reads: list[FieldName] = []
    writes: list[FieldName] = []
    input: FieldName | None = None
    """The one field that it gets as plain text, in the place of all that it reads as JSON."""
    folder: str = ""
    secrets: list[SecretName] = []
    time_limit: Seconds = DEFAULT_TIME_LIMIT


COMMANDS: dict[str, Command] = {}


def run(
    command: Command,
    label: str,
    streams: Sequence[IO[bytes]],
    folder: Path | str,
    timeout: float | None = None,
) -> int:
    """Run a program on three streams, in its own folder or else this one. Return its status."""
    env = {name: os.environ[name] for name in INHERITED if name in os.environ}
    env |= {name: secret(name) for name in command.secrets}
    given, output, errors = streams
    try:
        process = subprocess.Popen(
            command.run,
            stdin=given,
            stdout=output,
            stderr=errors,
            cwd=command.folder or folder,
            env=env,
            start_new_session=True,
        )
    except OSError as error:
        raise StepError("misconfigured", f"“{label}” cannot start: {error.strerror}.") from error
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        raise StepError(
            "timeout", f"“{label}” was stopped at its limit of {timeout:g} seconds."
        ) from None
    finally:  # At the time limit, and for whatever it has left running.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def last_words(status: int, output: IO[bytes], errors: IO[bytes]) -> str:
    return _end_of(errors) or _end_of(output) or f"It ended with status {status}."


def _end_of(stream: IO[bytes]) -> str:
    """Return the end of a stream, redacted.

    It reads more than it quotes, so that no credential is cut before it is hidden.
    """
    stream.seek(max(stream.seek(0, os.SEEK_END) - 20 * QUOTED_CHARACTERS, 0))
    return redact(stream.read().decode(errors="replace"))[-QUOTED_CHARACTERS:].strip()
