from argparse import ArgumentParser

from django.db.models import QuerySet

from jobs.accounts.actors import COMMAND_LINE
from jobs.accounts.models import Token
from repair.actions.tokens import revoke_token
from repair.management.base import MenderyCommand, Subject, count


class TokenCommand(MenderyCommand):
    """A command that prints a new token, or revokes those that its holder has."""

    subject = Subject.SET_UP

    def add_arguments(self, parser: ArgumentParser) -> None:
        text = "let it expire after N days (default: MENDERY_TOKEN_DAYS, or never)"
        parser.add_argument("--days", type=count, metavar="N", help=text)

    def revoke(self, tokens: QuerySet[Token]) -> None:
        for token in tokens.filter(revoked_at=None):
            revoke_token(COMMAND_LINE, token, reason="Revoked from the command line.")
            self.say(f"Revoked {token}.")
