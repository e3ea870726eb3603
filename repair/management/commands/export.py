from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from jobs.errors import Refusal
from jobs.intake.corrections import write_sheet
from jobs.values import clean_text
from repair.exports.spreadsheets import failing_rows
from repair.management.base import MenderyCommand, Subject
from repair.queries.lookups import pipeline_named


class Command(MenderyCommand):
    help = "Write a pipeline's failing rows as a spreadsheet, to correct and import."
    subject = Subject.IMPORTING

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, metavar="FILE.xlsx")
        parser.add_argument("--pipeline", required=True, metavar="NAME")
        parser.add_argument("--code", type=clean_text, help="only those with this failure code")

    def handle(self, *, path: Path, code: str | None, **options: Any) -> None:
        if path.suffix.lower() != ".xlsx":
            raise Refusal("The file's name must end in .xlsx.")
        jobs = pipeline_named(options["pipeline"]).jobs.all()
        rows = failing_rows(jobs.filter(failure__code=code) if code else jobs)[1]
        try:
            with path.open("xb") as file:
                write_sheet(file, rows)
        except OSError as error:
            raise Refusal(f"{path} cannot be written: {error.strerror}.") from error
        self.say(f"Wrote {path}.")
