"""Requests to WordPress, and what its errors mean."""

import json
from base64 import b64encode
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from jobs.content.markdown import text_in
from jobs.sdk import Image, StepError, http, secret

MOST_REPLY_BYTES = 100_000_000
ERROR_STATUSES = [*range(400, 408), 410, 413, 500, 503]
# What WordPress calls a value, and the field that an editor would correct.
FIELDS = {"content": "body", "excerpt": "description", "slug": "path", "date_gmt": "date"}
NO_RETRY_CURES = ("db_insert_error", "db_update_error", "rest_upload_sideload_error")

Json = dict[str, Any]


@dataclass(frozen=True)
class Client:
    name: str
    base_url: str
    username: str
    password_env: str
    timeout: float
    correlation_id: str = ""

    def one(self, route: str, *, missing: Collection[str] = (), **query: object) -> Json | None:
        """Get one object, or None if WordPress answers with one of the error codes in `missing`."""
        found: Json = self._call("GET", route, query, dict, tolerated=missing)
        return None if found.get("code") in missing else found

    def many(self, route: str, **query: object) -> list[Json]:
        past_the_end = ["rest_post_invalid_page_number"]
        found = self._call("GET", route, query, list, tolerated=past_the_end)
        return found if isinstance(found, list) else []

    def post(self, route: str, values: Json, *, tolerated: Collection[str] = ()) -> Json:
        headers = {"Content-Type": "application/json"}
        sent = json.dumps(values).encode()
        saved: Json = self._call("POST", route, {}, dict, headers, sent, tolerated)
        return saved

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
        # Not /wp-json/, which with plain permalinks answers 200 with the home page.
        url = f"{self.base_url}/?{urlencode({'rest_route': f'/wp/v2/{route}', **query})}"
        login = b64encode(f"{self.username}:{secret(self.password_env)}".encode()).decode()
        common = {"Authorization": f"Basic {login}", "X-Correlation-ID": self.correlation_id}
        endpoint, writes = f"{self.base_url}/?rest_route=/wp/v2/{route}", method == "POST"
        try:
            reply = http.request(
                self.name,
                method,
                url,
                headers={**common, **(headers or {})},
                content=content,
                timeout=self.timeout,
                also_accept=ERROR_STATUSES,
                most_bytes=MOST_REPLY_BYTES,
            )
            if reply.status >= 400 and (reply.json() or {}).get("code") not in tolerated:
                raise self._error(reply)
            if reply.status < 400 and not isinstance(reply.value(), shape):
                message = f"{self.name} did not answer as WordPress's REST API does."
                raise StepError("misconfigured", message, uncertain=True)
        except StepError as error:
            error.endpoint, error.uncertain = endpoint, error.uncertain and writes
            raise
        return reply.value()

    def _error(self, reply: http.Reply) -> StepError:
        body = reply.json() or {}
        code = body.get("code")
        said = text_in(str(body.get("message", "")))[: http.QUOTED_CHARACTERS]
        data = body["data"] if isinstance(body.get("data"), dict) else {}
        refused = list(data["params"]) if isinstance(data.get("params"), dict) else []
        usual = http.error_for(self.name, reply, "")
        # Someone who is not signed in may not ask for drafts, and is told so with a 400.
        if reply.status == 401 or (code == "rest_invalid_param" and refused == ["status"]):
            message = f"{self.name} did not accept the application password of {self.username}."
            lacks_role = " Or that account is not an Editor." if reply.status == 400 else ""
            return StepError("auth_failed", message + lacks_role)
        if reply.status == 403 and said:
            return StepError(
                "auth_failed", f"{self.name} does not let {self.username} do this: {said}"
            )
        if reply.status == 503 and b"maintenance" in reply.body.lower():
            message = f"{self.name} is down for maintenance."
            return StepError(usual.code, message, retry_after=usual.retry_after)
        if said and (reply.status == 400 or code in NO_RETRY_CURES):
            field = FIELDS.get(refused[0], refused[0]) if refused else ""
            return StepError(
                "content_refused", f"{self.name} refused the page: {said}", field=field
            )
        return usual
