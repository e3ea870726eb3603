import json
from argparse import ArgumentParser
from typing import Any

from repair.actions.propose import propose
from repair.management.base import actor_named, add_actor, add_json
from repair.management.job_command import JobCommand
from repair.queries.lookups import pipeline_named


class Command(JobCommand):
    help = "Put a new page on the board."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("title", metavar="TITLE")
        parser.add_argument("--pipeline", required=True, metavar="NAME")
        parser.add_argument("--terms", default={}, type=json.loads, metavar="JSON")
        add_actor(parser, required=True)
        add_json(parser)

    def handle(self, *, actor: str, **options: Any) -> None:
        pipeline, title = pipeline_named(options["pipeline"]), options["title"]
        job = propose(actor_named(actor), pipeline, title=title, terms=options["terms"])
        self.report(job, as_json=options["json"])
