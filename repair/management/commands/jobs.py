import json
from argparse import ArgumentParser
from typing import Any

from jobs.models import Job, State
from jobs.values import clean_text
from repair.exports.as_json import job_summary
from repair.management.base import MenderyCommand, Subject, add_json
from repair.queries.lookups import pipeline_named
from repair.queries.paging import in_chunks
from repair.queries.queue import listed


class Command(MenderyCommand):
    help = "List every matching job."
    subject = Subject.FINDING

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--state", action="append", choices=State.values, help="repeatable")
        parser.add_argument("--code", type=clean_text, help="the failure code")
        parser.add_argument("--pipeline", metavar="NAME")
        add_json(parser)

    def handle(self, **options: Any) -> None:
        jobs = listed(Job.objects.all())
        if options["state"]:
            jobs = jobs.filter(state__in=options["state"])
        if options["code"]:
            jobs = jobs.filter(failure__code=options["code"])
        if options["pipeline"]:
            jobs = jobs.filter(pipeline=pipeline_named(options["pipeline"]))

        if options["json"]:
            self.stdout.write("[", ending="")
            for index, job in enumerate(in_chunks(jobs)):
                self.stdout.write(
                    (",\n" if index else "") + json.dumps(job_summary(job)), ending=""
                )
            self.stdout.write("]")
            return
        for job in in_chunks(jobs):
            problem = f"  [{job.failure.code}] {job.failure.summary}" if job.failure else ""
            self.say(f"{job.pk:>7}  {job.state:<19}  {job.page.title}{problem}")
