from argparse import ArgumentParser
from typing import Any

from jobs.accounts.actors import COMMAND_LINE
from jobs.accounts.models import Token
from repair.actions.connect import connect
from repair.management.token_command import TokenCommand
from repair.queries.lookups import pipeline_named


class Command(TokenCommand):
    help = "Print a new token for a Celery app, and create its pipeline if there is none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("name", metavar="PIPELINE")
        parser.add_argument("--revoke", action="store_true", help="revoke all of its own instead")

    def handle(self, *, name: str, revoke: bool, days: int | None, **options: Any) -> None:
        if revoke:
            self.revoke(Token.objects.filter(pipeline=pipeline_named(name).name))
        else:
            self.say(connect(COMMAND_LINE, name, days))
