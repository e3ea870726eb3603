from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from jobs.errors import Refusal
from jobs.intake.report import Report
from jobs.models import Upload
from repair.imports import uploads
from repair.imports.actions import start_import
from repair.imports.pulls import pull
from repair.management.base import MenderyCommand, Subject, actor_named, add_actor, add_json
from repair.presenters.import_report import lines_of
from repair.queries.lookups import pipeline_named

State = Upload.State


class Command(MenderyCommand):
    help = "Pull a pipeline's source from its address, and import it."
    subject = Subject.IMPORTING

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--pipeline", required=True, metavar="NAME")
        parser.add_argument(
            "--accept", action="store_true", help="even if it would wait for a lead"
        )
        add_actor(parser, required=False)
        add_json(parser)

    def handle(self, *, accept: bool, **options: Any) -> None:
        actor = actor_named(options["actor"])
        pulled = pull(actor, pipeline_named(options["pipeline"]), here=True)
        upload, is_new = pulled.same_as or pulled, pulled.same_as is None
        if accept and upload.state == State.READY:
            uploads.preview_now(start_import(actor, upload))
            upload, is_new = Upload.objects.get(pk=upload.pk), True
        if upload.state != State.DONE:
            raise Refusal(_why_not(upload))
        report = Report(**upload.report)
        if not is_new:
            report = Report(report.rows, skipped=report.skipped, gone=report.gone)
            report.unchanged, report.notes = (
                report.rows - report.skipped,
                ["The source has not changed."],
            )
        if options["json"]:
            self.say_json(asdict(report))
            return
        for line in lines_of(report):
            self.say(line)


def _why_not(pulled: Upload) -> str:
    why = " ".join(pulled.brake)
    if pulled.state == State.READY:
        return f"The pull has changed nothing, and waits for a lead under Set-up, Import. {why}"
    if pulled.state == State.REJECTED:
        return f"The source is still the file that a lead rejected. {why}"
    return pulled.refusal or "The scheduler has taken the pull over. See it under Set-up, Import."
