import sys
from argparse import ArgumentParser
from typing import Any

from jobs.accounts.actors import COMMAND_LINE
from jobs.accounts.models import User
from jobs.accounts.roles import Role
from jobs.values import clean_text
from repair.actions.save_user import save_user
from repair.management.base import MenderyCommand
from repair.operations.accounts import new_password


class Command(MenderyCommand):
    help = "Add a user."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("verb", choices=["add"])
        parser.add_argument("name", metavar="NAME", type=clean_text)
        roles = [role.value for role in Role]
        parser.add_argument(
            "--role", action="append", required=True, choices=roles, help="repeatable"
        )
        parser.add_argument("--email", default="", type=clean_text)
        parser.add_argument(
            "--password-stdin",
            action="store_true",
            help="read the password from standard input (default: make one and print it)",
        )

    def handle(self, *, name: str, password_stdin: bool, **options: Any) -> None:
        password = sys.stdin.readline().rstrip("\r\n") if password_stdin else new_password()
        user = User(username=name, email=options["email"])
        reason = "Added from the command line."
        save_user(COMMAND_LINE, user, roles=options["role"], password=password, reason=reason)
        self.say(f"Added {name}." + ("" if password_stdin else f" Password: {password}"))
