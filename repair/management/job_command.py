"""The commands that act on one job."""

import json
from argparse import ArgumentParser
from collections.abc import Mapping
from enum import Enum
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo

from jobs.models import Job, Page
from jobs.planning.work import noticeable
from repair.actions.declaration import JobAction, is_list
from repair.exports.as_json import job_summary
from repair.management.base import MenderyCommand, Subject, actor_named, add_actor, add_json
from repair.queries.lookups import job_numbered


class JobCommand(MenderyCommand):
    subject = Subject.JOBS

    def report(self, job: Job, *, as_json: bool) -> None:
        if as_json:
            self.say_json(job_summary(job))
        else:
            self.say(f"{job} is {job.state}.")
            if Page.objects.filter(pk=job.page_id).exclude(hide_at=None).exists():
                self.say(
                    "Its page is being hidden. Readers get it until the site has confirmed that."
                )
            for each in noticeable(job.work.set_aside()):
                self.say(f"Set aside: {each.field} ({each.layer}, by {each.author})")


def command_for(action: JobAction[...], about: Subject = Subject.JOBS) -> type[JobCommand]:
    """Make an action's command, with an option for each of its arguments."""
    # Django keeps --version for itself.
    arguments = {n: each for n, each in action.arguments.model_fields.items() if n != "version"}

    class Command(JobCommand):
        help = action.description.partition("\n\n")[0]
        subject = about

        def add_arguments(self, parser: ArgumentParser) -> None:
            parser.add_argument("id", type=int, metavar="ID")
            for name, argument in arguments.items():
                parser.add_argument(f"--{name.replace('_', '-')}", **_option_for(argument))
            add_actor(parser, required=True)
            add_json(parser)

        def handle(self, *, actor: str, **options: Any) -> None:
            given = {name: options[name] for name in arguments}
            job = action(actor_named(actor), job_numbered(options["id"]), **given)
            self.report(job, as_json=options["json"])

    return Command


def _option_for(argument: FieldInfo) -> dict[str, Any]:
    kind, option = argument.annotation, dict[str, Any](help=argument.description)
    option |= {"required": True} if argument.is_required() else {"default": argument.default}
    if kind is bool:
        return option | {"action": "store_true"}
    if isinstance(kind, type) and issubclass(kind, Enum):
        return option | {"choices": [each.value for each in kind]}
    if is_list(argument):
        return option | {"nargs": "+"}
    if get_origin(kind) is Mapping:
        return option | {"type": json.loads, "metavar": "JSON"}
    return option | ({"type": int, "metavar": "N"} if int in (kind, *get_args(kind)) else {})
