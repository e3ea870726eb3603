from argparse import ArgumentParser
from typing import Any

from jobs.accounts.actors import COMMAND_LINE
from jobs.accounts.models import Token
from repair.actions.connect import connect
from repair.actions.tokens import revoke_token
from repair.management.base import MenderyCommand, Subject
from repair.queries.lookups import pipeline_named


class Command(MenderyCommand):
    help = "Print a new token for a Celery app, and create its pipeline if there is none."
    subject = Subject.SET_UP

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="PIPELINE")
        parser.add_argument("--revoke", action="store_true", help="revoke all of its own instead")

    def handle(self, *, name: str, revoke: bool, **options: Any) -> None:
        if not revoke:
            self.say(connect(COMMAND_LINE, name))
            return
        for token in Token.objects.filter(pipeline=pipeline_named(name).name, revoked_at=None):
            revoke_token(COMMAND_LINE, token, reason="Revoked from the command line.")
            self.say(f"Revoked {token}.")
