"""What Mendery's commands share: exit codes, JSON, progress and look-ups by name."""

import json
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Any

from django.core.management import BaseCommand, CommandError
from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    Task,
    TimeRemainingColumn,
)

from jobs.accounts.actors import COMMAND_LINE, Actor
from jobs.errors import Refusal
from jobs.values import Value, clean_text
from repair.queries.lookups import user_named

CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
LINE_ENDS = re.compile(r"[\n\u2028\u2029]+")


def printable(text: object) -> str:
    """Replace control characters, so imported text cannot send escape sequences to a terminal."""
    return CONTROL_CHARACTERS.sub("\ufffd", clean_text(str(text)))


class Subject(Enum):
    """The headings of `mendery help`, in their order."""

    RUNNING = "Running Mendery"
    SET_UP = "Setting up"
    IMPORTING = "Importing and exporting"
    FINDING = "Finding what has stopped"
    JOBS = "Acting on jobs"
    PAGES = "Live pages"
    UPKEEP = "Upkeep"


class MenderyCommand(BaseCommand):
    subject: Subject
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback"),
        *("--no-color", "--force-color"),
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            if not getattr(self, "_called_from_command_line", False):
                raise CommandError(refusal) from refusal
            self.stderr.write(printable(refusal))
            sys.exit(1)

    def say(self, *lines: object) -> None:
        """Print each on one line, so that no imported text can pass for a line of ours."""
        for line in lines:
            self.stdout.write(printable(LINE_ENDS.sub(" ", str(line))))
        self.stdout.flush()

    def say_json(self, value: Value) -> None:
        self.stdout.write(json.dumps(value, indent=2))

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        """Yield a function of (done, total). It draws only on a terminal."""
        columns = (label, BarColumn(), MofNCompleteColumn(), _Rate(), TimeRemainingColumn())
        console = Console(stderr=True)
        with Progress(
            *columns, console=console, transient=True, disable=not sys.stderr.isatty()
        ) as bar:
            task = bar.add_task(label, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)


class _Rate(ProgressColumn):
    def render(self, task: Task) -> str:
        return f"{task.speed:,.0f} a second" if task.speed else ""


def count(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("must be at least 1")
    return int(text)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON value")


def add_actor(parser: ArgumentParser, *, required: bool) -> None:
    text = "the user who does this" + ("" if required else " (default: the command line itself)")
    parser.add_argument("--as", dest="actor", metavar="USER", required=required, help=text)


def add_reason(parser: ArgumentParser) -> None:
    parser.add_argument("--reason", required=True, metavar="TEXT", help="goes on the record")


def actor_named(name: str | None) -> Actor:
    return COMMAND_LINE if name is None else Actor.of(user_named(name))
