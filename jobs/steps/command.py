"""Steps that run a program. Only a file on the server defines them, never a pipeline."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Annotated

from pydantic import Field

from jobs.errors import Refusal
from jobs.pipelines import toml
from jobs.pipelines.base_schema import FieldName, Line, Seconds, Table
from jobs.pipelines.explain import parse
from jobs.sdk import Outputs, SecretName, Step, StepContext, StepError, register_step, secret
from jobs.sdk.registry import STEPS
from jobs.sdk.secrets import redact
from jobs.sdk.steps import DEFAULT_TIME_LIMIT
from jobs.values import MAX_BYTES

INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR")
TRY_LATER = 75  # EX_TEMPFAIL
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


class CommandsFile(Table):
    command: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,59}$")], Command]


def register_commands(path: Path) -> None:
    for name, command in parse(CommandsFile, toml.read(path)).command.items():
        if name in STEPS:
            raise Refusal(f"There is already a step named {name}.")
        register_step(
            Step(
                name=name,
                run=partial(_run, command, command.label or name),
                label=command.label,
                reads=[*command.reads, *filter(None, [command.input])],
                writes=command.writes,
                settings={"run": command.run},
                codes=["command_failed", "dependency_unavailable", "misconfigured"],
                time_limit=command.time_limit,
            )
        )


def _run(command: Command, label: str, context: StepContext) -> Outputs:
    """Run the program, and return its outputs.

    Fields reach it on standard input only, so none can become an argument.
    """
    fields = {name: context.original(name) for name in context.fields}
    text = context.text(command.input) if command.input else json.dumps(fields)
    with TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as errors:
        given.write(text.encode())
        given.seek(0)
        status = _wait_for(command, label, given, output, errors)
        if status == 0:
            return _outputs(label, output) if command.writes else {}
        said = _end_of(errors) or _end_of(output) or f"It ended with status {status}."
    if status < 0:
        raise StepError("unknown_error", f"“{label}” was killed by signal {-status}.")
    code = "dependency_unavailable" if status == TRY_LATER else "command_failed"
    raise StepError(code, f"“{label}” says: {said}", field=command.input or "")


def _wait_for(command: Command, label: str, *streams: IO[bytes]) -> int:
    env = {name: os.environ[name] for name in INHERITED if name in os.environ}
    env |= {name: secret(name) for name in command.secrets}
    given, output, errors = streams
    with TemporaryDirectory() as scratch:
        try:
            process = subprocess.Popen(
                command.run,
                stdin=given,
                stdout=output,
                stderr=errors,
                cwd=command.folder or scratch,
                env=env,
                start_new_session=True,
            )
        except OSError as error:
            raise StepError(
                "misconfigured", f"“{label}” cannot start: {error.strerror}."
            ) from error
        try:
            return process.wait()
        finally:  # At the time limit, and for whatever it has left running.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _outputs(label: str, output: IO[bytes]) -> Outputs:
    output.seek(0)
    try:
        outputs: Outputs = json.loads(output.read(2 * MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise StepError("unstorable_output", f"“{label}” did not print a JSON object.") from error
    return outputs


def _end_of(stream: IO[bytes]) -> str:
    """Return the end of a stream, redacted.

    It reads more than it quotes, so that no credential is cut before it is hidden.
    """
    stream.seek(max(stream.seek(0, os.SEEK_END) - 20 * QUOTED_CHARACTERS, 0))
    return redact(stream.read().decode(errors="replace"))[-QUOTED_CHARACTERS:].strip()
