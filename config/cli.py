"""The `mendery` command: Django's command line, less whatever could destroy data."""

import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, get_commands, load_command_class
from django.db import OperationalError

from jobs.errors import Refusal, did_you_mean
from jobs.sdk.secrets import redact

OWN_APPS = ("config", "repair")
FROM_DJANGO = ("check", "migrate")
LEAVE_THE_DATABASE_AS_IT_IS = ("check", "migrate", "doctor", "restore")
WAIT_FOR_THE_DATABASE = ("web", "worker", "scheduler")
# At Python's 700, the collector would look through a group of jobs many times while it is in use.
OBJECTS_BETWEEN_COLLECTIONS = 30_000


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Cron's locale may be plain ASCII.
    try:
        _run(*sys.argv[1:])
    except (ImproperlyConfigured, Refusal) as error:
        sys.exit(redact(str(error)))
    except OperationalError as error:
        sys.exit(redact(f"The database cannot be used: {str(error).strip()}"))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # As in "mendery jobs | head".
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(name: str = "", *arguments: str) -> None:
    if name == "--version":
        sys.stdout.write(f"{version('mendery')}\n")
        return
    with loading():
        django.setup()
    offered = {n: app for n, app in get_commands().items() if app in OWN_APPS or n in FROM_DJANGO}
    if name == "help" and arguments:
        name, arguments = arguments[0], ("--help",)
    if name in ("help", "--help", "-h"):
        sys.stdout.write(_usage(offered))
        return
    if name not in offered:
        unknown = f"Unknown command “{name}”.{did_you_mean(name, offered)} Try: mendery help\n"
        sys.stderr.write(unknown if name else _usage(offered))
        sys.exit(2)

    with loading():
        command = load_command_class(offered[name], name)
    _check_usage(command, name, arguments)
    if name not in LEAVE_THE_DATABASE_AS_IT_IS:
        from config.first_use import migrate_if_needed  # It imports models, so not before setup.

        migrate_if_needed(wait=name in WAIT_FOR_THE_DATABASE)
    command.run_from_argv(["mendery", name, *arguments])


@contextmanager
def loading() -> Iterator[None]:
    """Turn the collector off during imports, and freeze what they made.

    What is imported stays, so the collector need never look at it. That also keeps a forked process
    from copying its parent's pages.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _check_usage(command: BaseCommand, name: str, arguments: tuple[str, ...]) -> None:
    """Answer --help and bad usage without waiting for a database."""
    vars(command)["_called_from_command_line"] = True
    command.create_parser("mendery", name).parse_args(arguments)


def _usage(offered: dict[str, str]) -> str:
    """List the commands by subject, each with the first sentence of its help."""
    from repair.management.base import Subject  # It imports models, so not before setup.

    commands = {name: load_command_class(app, name) for name, app in sorted(offered.items())}
    lines = ["usage: mendery COMMAND [options]"]
    for subject in Subject:
        lines += ["", subject.value]
        lines += [
            f"  {name:<15} {command.help.split('. ')[0].rstrip('.')}"
            for name, command in commands.items()
            if getattr(command, "subject", Subject.UPKEEP) is subject
        ]
    return "\n".join([*lines, "", "For a command's options: mendery COMMAND --help", ""])
