"""Calls the routes that Mendery offers to one pipeline."""

import json
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import HTTPRedirectHandler, Request, build_opener

PATIENCE = 20.0
ABOUT_THE_REQUEST = {400, 404, 409, 422}


class Unavailable(Exception):
    """Mendery is down or does not take the token. The same request may succeed later."""


class Refused(Exception):
    """Mendery has read the request, and will never take it."""


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would carry the token elsewhere, and leave the report behind."""

    def redirect_request(self, *args: Any) -> None:
        return None


@dataclass(frozen=True)
class Server:
    url: str
    pipeline: str
    token: str = field(repr=False)

    def post(self, route: str, body: dict[str, Any], patience: float = PATIENCE) -> Any:
        request = Request(
            f"{self.url.rstrip('/')}/api/v1/pipelines/{quote(self.pipeline)}/{route}",
            json.dumps(body).encode(),
            {"Authorization": f"Bearer {self.token.strip()}", "Content-Type": "application/json"},
        )
        try:
            with build_opener(_NoRedirects).open(request, timeout=patience) as reply:
                return json.loads(reply.read() or b"{}")
        except HTTPError as error:
            with error:
                raise _read(error) from None
        except (OSError, HTTPException, ValueError) as error:
            raise Unavailable(f"{type(error).__name__}: {error}") from None


def _read(error: HTTPError) -> Exception:
    """Only Mendery's own refusal is final. A proxy may answer 404 while Mendery restarts."""
    try:
        message, is_final = json.load(error)["error"]["message"], error.code in ABOUT_THE_REQUEST
    except (OSError, HTTPException, ValueError, LookupError, TypeError):
        message, is_final = error.reason, False
    is_final = is_final or error.code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    return (Refused if is_final else Unavailable)(f"{error.code}: {message}")
