import json
from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from jobs.models import Job
from repair.exports.as_json import job_summary
from repair.management.base import MenderyCommand, actor_named, add_actor, add_json
from repair.queries.lookups import job_numbered

TERMS: dict[str, Any] = {"type": json.loads, "metavar": "JSON", "help": 'such as {"goal": "..."}'}
REASON = {"reason": {"metavar": "TEXT", "help": "goes on the record"}}


class JobCommand(MenderyCommand):
    """An action on one job. Each of its keyword arguments is an option of that name."""

    action: Callable[..., Job]
    keywords: dict[str, dict[str, Any]] = REASON

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", type=int, metavar="ID")
        for name, settings in self.keywords.items():
            parser.add_argument(f"--{name}", **{"required": True} | settings)
        add_actor(parser, required=True)
        add_json(parser)

    def handle(self, *, actor: str, **options: Any) -> None:
        given = {name: options[name] for name in self.keywords}
        job = self.action(actor_named(actor), job_numbered(options["id"]), **given)
        self.report(job, as_json=options["json"])

    def report(self, job: Job, *, as_json: bool) -> None:
        if as_json:
            self.say_json(job_summary(job))
        else:
            self.say(f"{job} is {job.state}.")
