from argparse import ArgumentParser
from typing import Any

from jobs.models import Decision
from repair.actions.review import review
from repair.as_json import job_summary
from repair.management.base import MenderyCommand, actor_named, add_actor, add_json, job_numbered


class Command(MenderyCommand):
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

    def handle(self, *, decision: Decision, note: str, **options: Any) -> None:
        actor, job = actor_named(options["actor"]), job_numbered(options["id"])
        job = review(
            actor, job, decision, note=note, gates=options["gate"], seen=options["content"]
        )
        if options["json"]:
            self.say_json(job_summary(job))
        else:
            self.say(f"{job} is {job.state}.")
