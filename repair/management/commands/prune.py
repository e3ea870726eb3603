from argparse import ArgumentParser
from typing import Any

from repair.actions.prune import prune
from repair.management.base import (
    MenderyCommand,
    Subject,
    actor_named,
    add_actor,
    add_json,
    add_reason,
)


class Command(MenderyCommand):
    help = "Drop large stored values that only old, closed jobs use."
    subject = Subject.UPKEEP

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--older-than", dest="days", type=int, required=True, metavar="DAYS")
        parser.add_argument("--dry-run", action="store_true", help="count, but change nothing")
        add_reason(parser)
        add_actor(parser, required=False)
        add_json(parser)

    def handle(self, *, days: int, reason: str, dry_run: bool, **options: Any) -> None:
        pruned = prune(actor_named(options["actor"]), days=days, reason=reason, dry_run=dry_run)
        if options["json"]:
            self.say_json(vars(pruned))
        else:
            verb = "Would drop" if dry_run else "Dropped"
            self.say(f"{verb} {pruned.values:,} values, of {pruned.characters:,} characters.")
