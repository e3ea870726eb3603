"""Reads WordPress's replies as hosts really send them, and says what its errors mean."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from urllib.parse import urljoin

from jobs.content.markdown import text_in
from jobs.sdk import StepError, http
from jobs.sdk.secrets import redact

# What WordPress calls a value, and the field that an editor would correct.
FIELDS = {"content": "body", "excerpt": "description", "slug": "path", "date_gmt": "date"}
NO_RETRY_CURES = ("db_insert_error", "db_update_error", "rest_upload_sideload_error")
PHP_MESSAGE = re.compile(r"\s*(<br ?/?>\s*<b>|PHP )?(Notice|Warning|Deprecated|Fatal error)\b")
JSON_START = re.compile(r'\{"|\[\{|\[\]$')
MOST_STARTS = 20


def without_notice(reply: http.Reply) -> tuple[http.Reply, str]:
    """Part a reply from what PHP printed before its JSON.

    PHP has then sent its status too early, so an error's real one is taken from the JSON.
    """
    text = reply.body.decode(errors="replace") if reply.body[:1] not in b"{[" else ""
    if not PHP_MESSAGE.match(text):
        return reply, ""
    for start in islice(JSON_START.finditer(text), MOST_STARTS):
        with suppress(ValueError):
            value = json.loads(rest := text[start.start() :])
            data = value.get("data") if isinstance(value, dict) and "code" in value else None
            status = data.get("status") if isinstance(data, dict) else None
            real = replace(reply, status=status if isinstance(status, int) else reply.status)
            return replace(real, body=rest.encode()), _quoted(text[: start.start()])
    return reply, _quoted(text)


def not_wordpress(site: str, notice: str) -> StepError:
    if notice:
        message = f"{site} answered with an error of PHP's: {notice}"
        return StepError("dependency_unavailable", message, uncertain=True)
    message = f"{site} did not answer as WordPress's REST API does."
    return StepError("misconfigured", message, uncertain=True)


def is_signed_out(reply: http.Reply) -> bool:
    """Say whether WordPress took us for a visitor, who is told with a 400 not to ask for drafts."""
    return reply.status == 401 or _refused(reply) == ["status"]


def error_for(site: str, base_url: str, username: str, reply: http.Reply) -> StepError:
    body, usual = reply.json() or {}, http.error_for(site, reply, "")
    code, said = body.get("code"), _quoted(str(body.get("message", "")))
    if reply.status < 400:
        target = urljoin(base_url, reply.headers.get("Location", "")).partition("?")[0].rstrip("/")
        cure = "If the site is there now, make that its base_url."
        return StepError("misconfigured", f"{base_url} redirects to {target[:200]}. {cure}")
    if reply.status == 403 and said:
        return StepError("auth_failed", f"{site} does not let {username} do this: {said}")
    if reply.status == 503 and b"maintenance" in reply.body.lower():
        message = f"{site} is down for maintenance."
        return StepError(usual.code, message, retry_after=usual.retry_after)
    if code == "mendery_edited":
        return StepError("revision_outdated", f"The post changed on {site} as it was being sent.")
    if said and (reply.status == 400 or code in NO_RETRY_CURES):
        at_fault = next(iter(_refused(reply)), "")
        if named := re.search(r"\b(meta|acf)[.\[]([\w:-]+)", reply.body.decode(errors="replace")):
            at_fault = f"{named[1]}.{named[2]}" if at_fault in ("", named[1]) else at_fault
        details = _params(reply).values() if "." in at_fault else ()
        message = f"{site} refused the page: {_quoted(' '.join(map(str, details))) or said}"
        return StepError("content_refused", message, field=FIELDS.get(at_fault, at_fault))
    return usual


def _params(reply: http.Reply) -> dict[str, object]:
    data = (reply.json() or {}).get("data")
    params = data.get("params") if isinstance(data, dict) else None
    return params if isinstance(params, dict) else {}


def _refused(reply: http.Reply) -> list[str]:
    return list(_params(reply))


def _quoted(html: str) -> str:
    return redact(text_in(html))[: http.QUOTED_CHARACTERS]
