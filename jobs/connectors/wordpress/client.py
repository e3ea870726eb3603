"""Requests to WordPress."""

import json
from base64 import b64encode
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from jobs.connectors.wordpress import replies
from jobs.sdk import Image, StepError, http

MOST_REPLY_BYTES = 100_000_000
EXPLAINED_STATUSES = [301, 302, 303, 307, 308, *range(400, 408), 410, 412, 413, 500, 503]
PLUGIN_ROUTE = "/mendery/v1/site"
PASSING_IT_ON = "Ask the host to pass that header on to PHP (on Apache, with CGIPassAuth On)."

Json = dict[str, Any]


@dataclass
class Client:
    """A route is one of core's, such as "posts", unless it starts with a slash."""

    name: str
    base_url: str
    username: str
    password: str = field(repr=False)
    timeout: float
    public_only: bool
    correlation_id: str = ""
    notice: str = ""
    """What PHP has printed before the JSON of a reply."""

    def one(self, route: str, *, missing: Collection[str] = (), **query: object) -> Json | None:
        """Get one object, or None if WordPress answers with one of the error codes in `missing`."""
        found: Json = self._call("GET", route, query, dict, tolerated=missing)
        return None if as_code(found) in missing else found

    def many(self, route: str, **query: object) -> list[Json]:
        past_the_end = ["rest_post_invalid_page_number"]
        found = self._call("GET", route, query, list, tolerated=past_the_end)
        return found if isinstance(found, list) else []

    def post(self, route: str, values: Json, *, tolerated: Collection[str] = ()) -> Json:
        headers = {"Content-Type": "application/json"}
        sent = json.dumps(values).encode()
        saved: Json = self._call("POST", route, {}, dict, headers, sent, tolerated)
        return saved

    def delete(self, route: str) -> None:
        self._call("POST", route, {"_method": "DELETE", "force": "true"}, dict)

    def upload(self, file_name: str, image: Image) -> Json:
        disposition = f'attachment; filename="{file_name}"'
        headers = {"Content-Type": image.media_type, "Content-Disposition": disposition}
        saved: Json = self._call("POST", "media", {}, dict, headers, image.data)
        return saved

    def _call(
        self,
        method: str,
        route: str,
        query: Mapping[str, object],
        shape: type,
        headers: Mapping[str, str] | None = None,
        content: bytes | None = None,
        tolerated: Collection[str] = (),
    ) -> Any:
        route = route if route.startswith("/") else f"/wp/v2/{route}"
        try:
            reply = self._send(method, route, query, headers or {}, content)
            if reply.status >= 300 and as_code(reply.value()) not in tolerated:
                if replies.is_signed_out(reply):
                    raise StepError("auth_failed", self._why_signed_out(reply))
                raise replies.error_for(self.name, self.base_url, self.username, reply)
            if reply.status < 300 and not isinstance(reply.value(), shape):
                raise replies.not_wordpress(self.name, self.notice)
        except StepError as error:
            error.endpoint = f"{self.base_url}/?rest_route={route}"
            error.uncertain = error.uncertain and method == "POST"
            raise
        return reply.value()

    def _send(
        self,
        method: str,
        route: str,
        query: Mapping[str, object],
        headers: Mapping[str, str],
        content: bytes | None = None,
    ) -> http.Reply:
        login = b64encode(f"{self.username}:{self.password}".encode()).decode()
        common = {"Authorization": f"Basic {login}", "X-Correlation-ID": self.correlation_id}
        reply = http.request(
            self.name,
            method,
            # Not /wp-json/, which with plain permalinks answers 200 with the home page.
            f"{self.base_url}/?{urlencode({'rest_route': route, **query})}",
            headers={**common, **headers},
            content=content,
            timeout=self.timeout,
            also_accept=EXPLAINED_STATUSES,
            most_bytes=MOST_REPLY_BYTES,
            public_only=self.public_only,
        )
        reply, notice = replies.without_notice(reply)
        self.notice = notice or self.notice
        return reply

    def _why_signed_out(self, reply: http.Reply) -> str:
        """Tell apart the causes that WordPress answers alike, as far as it lets a visitor."""
        code, offered = as_code(reply.value()), self._public("/").get("authentication")
        is_off = offered is not None and "application-passwords" not in offered
        if is_off or code.startswith("application_passwords_disabled"):
            if self.base_url.startswith("http:") and not code.endswith("for_user"):
                cause = "WordPress takes them only over HTTPS, and a plugin can turn them off too."
            else:
                cause = "A security plugin may have turned them off, as Wordfence does by default."
            return f"{self.name} does not take application passwords. {cause}"
        arrives = self._public(PLUGIN_ROUTE).get("authorization")
        if arrives is False:
            return f"The host of {self.name} removes the Authorization header. {PASSING_IT_ON}"
        message = f"{self.name} did not accept the application password of {self.username}."
        if arrives is None and code not in ("incorrect_password", "invalid_username"):
            message += (
                f" If it is right, the host removes the Authorization header. {PASSING_IT_ON}"
            )
        return message + (" Or that account is not an Editor." if reply.status == 400 else "")

    def _public(self, route: str) -> Json:
        with suppress(StepError):
            return (
                self._send("GET", route, {"_fields": "authentication,authorization"}, {}).json()
                or {}
            )
        return {}


def as_code(reply: object) -> str:
    """Return the code of an error, or "" for any other reply."""
    code = reply.get("code") if isinstance(reply, dict) else ""
    return code if isinstance(code, str) else ""
