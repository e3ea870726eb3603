from argparse import SUPPRESS, ArgumentParser
from getpass import getpass, getuser
from typing import Any

from django.db import transaction

from jobs.accounts.actors import COMMAND_LINE
from jobs.errors import Refusal
from repair.actions.save_user import save_user
from repair.management.base import MenderyCommand, Subject
from repair.queries.lookups import any_user_named

TRIES = 3


class Command(MenderyCommand):
    """Takes the place of Django's, which would leave nothing on the record."""

    help = "Set a user's password."
    subject = Subject.SET_UP

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", nargs="?", metavar="NAME", help="default: your own name")
        parser.add_argument("--database", choices=["default"], help=SUPPRESS)

    def handle(self, *, username: str | None, **options: Any) -> None:
        name = any_user_named(username or getuser()).username
        for _ in range(TRIES):
            try:
                _set(name, getpass("Password: "), getpass("Password again: "))
            except Refusal as refusal:
                self.say(refusal)
            except EOFError:
                break
            else:
                self.say(f"The password of {name} is changed.")
                return
        raise Refusal(f"The password of {name} was not changed.")


@transaction.atomic
def _set(name: str, password: str, again: str) -> None:
    if password != again:
        raise Refusal("The two passwords differ.")
    user = any_user_named(name)
    save_user(
        COMMAND_LINE, user, roles=user.roles, password=password, reason="From the command line."
    )
