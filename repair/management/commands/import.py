from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jobs.intake.forecast import Forecaster
from repair.actions.import_pages import import_pages
from repair.management.base import MenderyCommand, Subject, actor_named, add_actor, add_json
from repair.presenters import import_report
from repair.presenters.forecast import lines_of
from repair.queries.lookups import pipeline_named


class Command(MenderyCommand):
    help = "Import a table, JSON, or a folder or zip of Markdown. New and changed pages get a job."
    subject = Subject.IMPORTING

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, metavar="PATH")
        parser.add_argument("--pipeline", required=True, metavar="NAME")
        parser.add_argument("--dry-run", action="store_true", help="count, but change nothing")
        parser.add_argument("--hold", action="store_true", help="run nothing until it is released")
        parser.add_argument("--partial", action="store_true", help="list no missing row as gone")
        add_actor(parser, required=False)
        add_json(parser)

    def handle(self, *, path: Path, dry_run: bool, hold: bool, **options: Any) -> None:
        actor, pipeline = actor_named(options["actor"]), pipeline_named(options["pipeline"])
        forecaster = Forecaster(pipeline) if dry_run and not pipeline.is_task else None
        with self.progress("Importing") as advance:
            ways: dict[str, Any] = {"dry_run": dry_run, "hold": hold, "forecaster": forecaster}
            ways["partial"] = options["partial"]
            report = import_pages(actor, pipeline, path, on_progress=advance, **ways)
        forecast = forecaster and forecaster.forecast
        if options["json"]:
            self.say_json(asdict(report) | ({"forecast": asdict(forecast)} if forecast else {}))
            return
        for said in import_report.lines_of(report, dry_run=dry_run):
            self.say(said)
        for line in lines_of(forecast) if forecast else ():
            self.say(f"{line.count:>9,} {line.words}. {line.example}".rstrip())
        if hold and not dry_run and (report.created or report.updated):
            self.say("They are on hold. Review and release them under Batches in the console.")
