from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jobs.accounts.actors import COMMAND_LINE
from jobs.errors import Refusal
from repair.management.base import MenderyCommand, Subject
from repair.operations.backups import back_up


class Command(MenderyCommand):
    help = "Write a consistent copy of the database, while work goes on."
    subject = Subject.UPKEEP

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", metavar="PATH", help="a new file, or a folder")

    def handle(self, *, path: str, **options: Any) -> None:
        if path.endswith("/") and not Path(path).is_dir():
            raise Refusal(f"There is no folder {path}.")
        written = back_up(COMMAND_LINE, Path(path))
        self.say(f"Wrote {written} ({written.stat().st_size / 1e6:,.1f} MB).")
