from argparse import ArgumentParser
from typing import Any

from jobs.accounts.actors import COMMAND_LINE
from repair.actions.tokens import issue_token, revoke_token
from repair.management.base import MenderyCommand, Subject
from repair.queries.lookups import user_named


class Command(MenderyCommand):
    help = "Print a new API token for a user. It cannot be shown again."
    subject = Subject.SET_UP

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--revoke", action="store_true", help="revoke all of theirs instead")

    def handle(self, *, name: str, revoke: bool, **options: Any) -> None:
        user = user_named(name)
        if not revoke:
            self.say(issue_token(COMMAND_LINE, user))
            return
        for token in user.tokens.filter(revoked_at=None):
            revoke_token(COMMAND_LINE, token, reason="Revoked from the command line.")
            self.say(f"Revoked {token}.")
