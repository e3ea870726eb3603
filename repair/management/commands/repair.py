from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from jobs.models import Scope
from repair.actions.repair import repair
from repair.management.base import actor_named, add_actor, add_json, add_reason
from repair.management.job_command import JobCommand
from repair.queries.lookups import job_numbered


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError("must look like FIELD=VALUE")
    return name, value


class Command(JobCommand):
    help = "Correct a job's fields and re-run it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", type=int, metavar="ID")
        parser.add_argument("--set", action="append", type=assignment, metavar="FIELD=VALUE")
        parser.add_argument("--reset", action="append", metavar="FIELD", help="drop an override")
        rerun = parser.add_mutually_exclusive_group()
        rerun.add_argument("--rerun", choices=Scope.values, help="default: onward")
        rerun.add_argument("--no-rerun", action="store_true", help="only save")
        add_reason(parser)
        add_actor(parser, required=True)
        add_json(parser)

    def handle(self, *, actor: str, **options: Any) -> None:
        job = repair(
            actor_named(actor),
            job_numbered(options["id"]),
            values=dict(options["set"] or []),
            resets=options["reset"] or [],
            rerun=None if options["no_rerun"] else Scope(options["rerun"] or Scope.ONWARD),
            reason=options["reason"],
        )
        self.report(job, as_json=options["json"])
