import sys
from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from jobs.accounts.actors import COMMAND_LINE
from jobs.accounts.models import User
from jobs.accounts.roles import Role
from jobs.errors import Refusal
from jobs.values import clean_text
from repair.actions.let_in import let_in
from repair.actions.passwords import invite
from repair.actions.save_user import save_user
from repair.actions.second_factor import remove_second_factor
from repair.management.base import MenderyCommand, Subject, add_reason
from repair.operations.accounts import new_password
from repair.queries.lookups import any_user_named, user_named

REASON = "From the command line."


class Command(MenderyCommand):
    help = "Add, invite, deactivate or reactivate a user, or help one back in."
    subject = Subject.SET_UP

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        add = verbs.add_parser("add", help="add a user with a password")
        link = verbs.add_parser("invite", help="give a new or old user a link to choose a password")
        leave = verbs.add_parser("deactivate", help="sign a user out for good, and free their jobs")
        back = verbs.add_parser("reactivate", help="let them back in, with a new link")
        come = verbs.add_parser("letin", help="give a link that signs them in without the provider")
        lost = verbs.add_parser("removefactor", help="remove a second factor that they have lost")
        for each in (add, link, leave, back, come, lost):
            each.add_argument("name", metavar="NAME", type=clean_text)
        for each in (add, link):
            roles = [role.value for role in Role]
            each.add_argument(
                "--role", action="append", required=each is add, choices=roles, help="repeatable"
            )
            each.add_argument("--email", default="", type=clean_text)
        add.add_argument(
            "--password-stdin",
            action="store_true",
            help="read the password from standard input (default: make one and print it)",
        )
        for each in (leave, back, come, lost):
            add_reason(each)

    def handle(self, *, verb: str, **options: Any) -> None:
        self.say(getattr(self, verb)(**options))

    def add(self, *, name: str, role: list[str], email: str, **options: Any) -> str:
        given = options["password_stdin"]
        password = sys.stdin.readline().rstrip("\r\n") if given else new_password()
        user = User(username=name, email=email)
        save_user(COMMAND_LINE, user, roles=role, password=password, reason=REASON)
        return f"Added {name}." + ("" if given else f" Password: {password}")

    @transaction.atomic
    def invite(self, *, name: str, role: list[str] | None, email: str, **options: Any) -> str:
        if role:
            save_user(COMMAND_LINE, User(username=name, email=email), roles=role, reason=REASON)
        elif email or not User.objects.filter(username=name).exists():
            raise Refusal("A new user needs a --role. For one who exists, give the name alone.")
        return str(invite(COMMAND_LINE, user_named(name), reason=REASON))

    def deactivate(self, *, name: str, reason: str, **options: Any) -> str:
        user = user_named(name)
        user.is_active = False
        save_user(COMMAND_LINE, user, roles=user.roles, reason=reason)
        return f"{name} is deactivated, and their claims are released."

    @transaction.atomic
    def reactivate(self, *, name: str, reason: str, **options: Any) -> str:
        user = any_user_named(name)
        if user.is_active:
            raise Refusal(f"The account {name} is active.")
        user.is_active = True
        save_user(COMMAND_LINE, user, roles=user.roles, reason=reason)
        return str(invite(COMMAND_LINE, user, reason=reason))

    def letin(self, *, name: str, reason: str, **options: Any) -> str:
        link = let_in(COMMAND_LINE, user_named(name), reason=reason)
        return f"Give {name} this link, which works once within half an hour: {link}"

    def removefactor(self, *, name: str, reason: str, **options: Any) -> str:
        remove_second_factor(COMMAND_LINE, any_user_named(name), reason=reason)
        return f"{name} has no second factor now, and can set up a new one."
