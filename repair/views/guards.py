from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.utils.cache import add_never_cache_headers

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Ability
from jobs.errors import NotAllowed

P = ParamSpec("P")
View = Callable[Concatenate[HttpRequest, Actor, P], HttpResponseBase]


def requires(ability: Ability) -> Callable[[View[P]], Callable[..., HttpResponseBase]]:
    """Give the view its actor, and answer 403 if the view or an action finds a role lacking."""

    def decorate(view: View[P]) -> Callable[..., HttpResponseBase]:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            assert isinstance(request.user, User), "The middleware has required a sign-in."
            actor = Actor.of(request.user)
            try:
                actor.require(ability)
                response = view(request, actor, *args, **kwargs)
            except NotAllowed as refusal:
                raise PermissionDenied(refusal) from refusal
            add_never_cache_headers(response)  # Back must not show a job as it no longer is.
            return response

        return guarded

    return decorate
