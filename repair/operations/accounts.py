"""What Mendery does about accounts by itself. None that it makes has a fixed password."""

from collections.abc import Collection

from django.contrib.sessions.models import Session
from django.utils import timezone
from django.utils.crypto import get_random_string

from jobs.accounts.actors import COMMAND_LINE
from jobs.accounts.models import User
from repair.actions.save_user import save_user
from repair.actions.second_factor import UNMISTAKABLE


def new_password() -> str:
    return "-".join(get_random_string(5, UNMISTAKABLE) for _ in range(3))


def add_account(name: str, roles: Collection[str], reason: str) -> str:
    """Add an account, and return its password, which can never be shown again."""
    password = new_password()
    save_user(COMMAND_LINE, User(username=name), roles=roles, password=password, reason=reason)
    return password


def forget_sessions() -> int:
    """Delete the sessions that have lapsed."""
    return Session.objects.filter(expire_date__lt=timezone.now()).delete()[0]
