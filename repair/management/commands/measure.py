from argparse import ArgumentParser
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

from repair.actions.import_measurements import import_measurements
from repair.management.base import MenderyCommand, Subject, actor_named, add_actor, add_json
from repair.queries.lookups import site_named


class Command(MenderyCommand):
    help = "Import clicks, impressions and positions from a Search Console export."
    subject = Subject.IMPORTING

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path, metavar="PATH")
        parser.add_argument("--site", required=True, metavar="NAME")
        parser.add_argument(
            "--until", type=date.fromisoformat, metavar="DAY", help="the last day that it covers"
        )
        add_actor(parser, required=False)
        add_json(parser)

    def handle(self, *, path: Path, site: str, until: date | None, **options: Any) -> None:
        actor = actor_named(options["actor"])
        result = import_measurements(actor, site_named(site), path, until=until)
        if options["json"]:
            self.say_json(asdict(result))
            return
        for line in [*result.notes, result]:
            self.say(line)
