"""Who is calling, and the one shape in which the API says no."""

from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja import NinjaAPI, Schema
from ninja.errors import HttpError, ValidationError
from ninja.security import HttpBearer
from pydantic import ConfigDict

from jobs.accounts import tokens
from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.values import clean_text

CODES = {
    HTTPStatus.BAD_REQUEST: "malformed",
    HTTPStatus.UNAUTHORIZED: "unauthenticated",
    HTTPStatus.FORBIDDEN: "not_allowed",
    HTTPStatus.NOT_FOUND: "not_found",
    HTTPStatus.METHOD_NOT_ALLOWED: "method_not_allowed",
    HTTPStatus.CONFLICT: "conflict",
    HTTPStatus.UNPROCESSABLE_ENTITY: "refused",
}


class Body(Schema):
    """A request's body.

    An unknown key is refused: a misspelt `version` would otherwise skip its check.
    """

    model_config = ConfigDict(extra="forbid")


class Error(Schema):
    code: str
    message: str
    field: str | None


class ErrorReply(Schema):
    error: Error


def replies(success: Any, *statuses: int) -> dict[int, Any]:
    return dict.fromkeys(statuses or [200], success) | dict.fromkeys(map(int, CODES), ErrorReply)


class TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        if actor := tokens.actor_of(token):
            actor.require(Ability.VIEW)
        return actor


class ReporterAuth(HttpBearer):
    """Lets a pipeline's own token in too. The action checks what the caller may do."""

    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        return tokens.actor_of(token)


def actor_of(request: HttpRequest) -> Actor:
    actor: Actor = vars(request)["auth"]
    return actor


def error_reply(status: int, message: str, field: str = "") -> JsonResponse:
    code = CODES.get(HTTPStatus(status), "server_error")
    error = {"code": code, "message": clean_text(message), "field": clean_text(field) or None}
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}
    return JsonResponse({"error": error}, status=status, headers=headers)


api = NinjaAPI(title="Mendery", version="1", auth=TokenAuth(), docs_url=None, urls_namespace="api")


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return error_reply(refusal.status, str(refusal), refusal.field)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    first = error.errors[0]
    where = first["loc"][2:] if first["loc"][0] == "body" else first["loc"][-1:]
    field = ".".join(map(str, where))
    return error_reply(422, f"{field or 'The body'}: {first['msg']}.", field)


@api.exception_handler(HttpError)
def _failed(request: HttpRequest, error: HttpError) -> HttpResponse:
    unknown = error.status_code == HTTPStatus.UNAUTHORIZED
    said = "Send a valid token: one that has not expired or been revoked."
    return error_reply(error.status_code, said if unknown else str(error))
