"""Steps that run one of the server's commands."""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Annotated

from pydantic import Field

from jobs.errors import Refusal
from jobs.pipelines import commands, toml
from jobs.pipelines.base_schema import Table
from jobs.pipelines.commands import Command
from jobs.pipelines.explain import parse
from jobs.sdk import Outputs, Step, StepContext, StepError, register_step
from jobs.sdk.registry import STEPS
from jobs.values import MAX_BYTES

TRY_LATER = 75  # EX_TEMPFAIL


class CommandsFile(Table):
    command: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,59}$")], Command]


def register_commands(path: Path) -> None:
    for name, command in parse(CommandsFile, toml.read(path)).command.items():
        if name in STEPS:
            raise Refusal(f"There is already a step named {name}.")
        commands.COMMANDS[name] = command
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
        with TemporaryDirectory() as scratch:
            status = commands.run(command, label, (given, output, errors), scratch)
        if status == 0:
            return _outputs(label, output) if command.writes else {}
        said = commands.last_words(status, output, errors)
    if status < 0:
        raise StepError("unknown_error", f"“{label}” was killed by signal {-status}.")
    code = "dependency_unavailable" if status == TRY_LATER else "command_failed"
    raise StepError(code, f"“{label}” says: {said}", field=command.input or "")


def _outputs(label: str, output: IO[bytes]) -> Outputs:
    output.seek(0)
    try:
        outputs: Outputs = json.loads(output.read(2 * MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise StepError("unstorable_output", f"“{label}” did not print a JSON object.") from error
    return outputs
