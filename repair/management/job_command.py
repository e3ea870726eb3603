from argparse import ArgumentParser
from collections.abc import Callable
from typing import Any

from jobs.models import Job
from repair.management.base import MenderyCommand, actor_named, add_actor, add_reason, job_numbered


class JobCommand(MenderyCommand):
    """An action that takes a job and a reason, and nothing else."""

    action: Callable[..., Job]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("id", type=int, metavar="ID")
        add_reason(parser)
        add_actor(parser, required=True)

    def handle(self, *, actor: str, reason: str, **options: Any) -> None:
        job = self.action(actor_named(actor), job_numbered(options["id"]), reason=reason)
        self.say(f"{job} is {job.state}.")
