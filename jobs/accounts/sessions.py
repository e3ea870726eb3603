"""What a session has proved. Each request is checked against it, however the session began."""

import time
from datetime import timedelta
from enum import StrEnum

from django.conf import settings
from django.http import HttpRequest

from jobs.accounts.models import User

WAY, BEGAN, FACTOR = "signed_in_by", "signed_in_at", "second_factor"
BACKEND = "django.contrib.auth.backends.ModelBackend"
# The provider is only asked at a sign-in, so this is how long someone whom it drops can stay.
WORKING_DAY = timedelta(hours=12)
FRESH_SECONDS = 15 * 60


class Way(StrEnum):
    PASSWORD = "password"
    PROVIDER = "provider"
    LET_IN = "let_in"


def begin(request: HttpRequest, way: Way) -> None:
    """Note how a person has just signed in. Their second factor is still to come."""
    request.session.pop(FACTOR, None)
    request.session.update({WAY: way.value, BEGAN: time.time()})
    request.session.set_expiry(None if way is Way.PASSWORD else WORKING_DAY)


def began_at_the_provider(request: HttpRequest) -> bool:
    return bool(request.user.is_authenticated and request.session.get(WAY) == Way.PROVIDER)


def lacks_the_provider(request: HttpRequest) -> bool:
    way = request.session.get(WAY, Way.PASSWORD)
    return bool(settings.MENDERY_REQUIRE_OIDC and way == Way.PASSWORD)


def lacks_a_code(request: HttpRequest, user: User) -> bool:
    """Say whether the person has a second factor, or must have one, that this session lacks."""
    if user.second_factor_since is None:
        return bool(settings.MENDERY_REQUIRE_SECOND_FACTOR)
    return bool(request.session.get(FACTOR) != user.second_factor_since.timestamp())


def note_code(request: HttpRequest, user: User) -> None:
    """Note that the person has given a code. That holds until their second factor is replaced."""
    assert user.second_factor_since
    request.session.cycle_key()
    request.session[FACTOR] = user.second_factor_since.timestamp()


def is_fresh(request: HttpRequest) -> bool:
    return bool(time.time() - request.session.get(BEGAN, 0) < FRESH_SECONDS)
