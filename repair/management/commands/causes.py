from argparse import ArgumentParser
from typing import Any

from repair.exports.as_json import cause_json
from repair.management.base import MenderyCommand, Subject, add_json
from repair.queries.causes import causes_of
from repair.queries.counting import JobSet


class Command(MenderyCommand):
    help = "List the repair queue by cause."
    subject = Subject.FINDING

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_json(parser)

    def handle(self, **options: Any) -> None:
        causes = causes_of(JobSet.in_repair())
        if options["json"]:
            self.say_json(list(map(cause_json, causes)))
            return
        for cause in causes:
            self.say(f"{cause.sentence} ({cause.trend})")
            self.say(f"    --pipeline {cause.pipeline} --cause {cause.key}")
