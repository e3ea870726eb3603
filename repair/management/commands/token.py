from argparse import ArgumentParser
from typing import Any

from jobs.accounts.actors import COMMAND_LINE
from repair.actions.tokens import issue_token
from repair.management.token_command import TokenCommand
from repair.queries.lookups import user_named


class Command(TokenCommand):
    help = "Print a new API token for a user. It cannot be shown again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--revoke", action="store_true", help="revoke all of theirs instead")

    def handle(self, *, name: str, revoke: bool, days: int | None, **options: Any) -> None:
        user = user_named(name)
        if revoke:
            self.revoke(user.tokens.all())
        else:
            self.say(issue_token(COMMAND_LINE, user, days=days))
