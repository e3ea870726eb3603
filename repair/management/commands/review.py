from argparse import ArgumentParser
from typing import Any

from jobs.models import Decision
from jobs.planning.plan import Plan
from repair.actions.review import review
from repair.management.base import actor_named, add_actor, add_json
from repair.management.job_command import JobCommand
from repair.presenters.review_page import still_waiting
from repair.queries.lookups import job_numbered


class Command(JobCommand):
    help = "Decide the gate that a job waits at."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", type=int, metavar="ID")
        decision = parser.add_mutually_exclusive_group(required=True)
        for each in Decision:
            decision.add_argument(f"--{each}", dest="decision", action="store_const", const=each)
        parser.add_argument("--note", default="", metavar="TEXT", help="needed unless approving")
        parser.add_argument("--gate", action="append", metavar="NAME", help="repeatable")
        parser.add_argument(
            "--content",
            metavar="STAMP",
            help="refuse unless this is still the job's content_stamp, from: mendery job --json",
        )
        add_actor(parser, required=True)
        add_json(parser)

    def handle(self, *, actor: str, **options: Any) -> None:
        reviewer, job = actor_named(actor), job_numbered(options["id"])
        job = review(
            reviewer,
            job,
            options["decision"],
            note=options["note"],
            gates=options["gate"],
            seen=options["content"],
        )
        self.report(job, as_json=options["json"])
        if not options["json"] and (waiting := still_waiting(Plan.load(job), reviewer)):
            self.say(waiting)
