from argparse import ArgumentParser
from typing import Any

from jobs.values import clean_text
from repair.actions.hold import hold, release_hold
from repair.management.base import MenderyCommand, Subject, actor_named, add_actor, add_reason
from repair.queries.lookups import dependency_named, pipeline_named


class Command(MenderyCommand):
    help = "Hold a dependency or a pipeline, or release it."
    subject = Subject.SET_UP

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=["dependency", "pipeline"])
        parser.add_argument("name", metavar="NAME", type=clean_text)
        parser.add_argument("--release", action="store_true")
        add_reason(parser)
        add_actor(parser, required=False)

    def handle(self, *, kind: str, name: str, release: bool, **options: Any) -> None:
        target = pipeline_named(name) if kind == "pipeline" else dependency_named(name)
        action = release_hold if release else hold
        action(actor_named(options["actor"]), target, reason=options["reason"])
        self.say(f"The {kind} {name} is {'released' if release else 'on hold'}.")
