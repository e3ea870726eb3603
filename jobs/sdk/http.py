"""HTTP for steps and connectors. Every error is classified here, where it is seen."""

import json
import ssl
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx

from jobs import addresses
from jobs.nesting import within_limits
from jobs.sdk.documents import Shown
from jobs.sdk.errors import StepError
from jobs.sdk.secrets import redact
from jobs.text import decode_page

MOST_REPLY_BYTES = 1_000_000
MOST_PAGE_BYTES = 20_000_000
QUOTED_CHARACTERS = 300
USER_AGENT = "Mozilla/5.0 (compatible; Mendery)"

# Status: the failure's code, and what to say of the service.
STATUSES = {
    400: ("content_refused", "refused the page"),
    401: ("auth_failed", "did not accept our credentials"),
    402: ("quota_exceeded", "says that our quota has run out"),
    403: ("auth_failed", "does not allow this with our credentials"),
    408: ("timeout", "gave up waiting for the request"),
    409: ("cms_conflict", "has something that conflicts with the page"),
    413: ("content_refused", "finds the page too large"),
    422: ("content_refused", "refused the page"),
    423: ("lock_contention", "has the page locked"),
    429: ("rate_limited", "asked us to slow down"),
    501: ("misconfigured", "does not support the request"),
    503: ("dependency_unavailable", "is unavailable"),
}
OUR_NAMES = {"html": "body", "url": "path"}  # What a site is sent, and what an editor edits.
OTHER_SERVER_ERROR = ("dependency_unavailable", "had an error of its own")
OTHER_STATUS = ("misconfigured", "does not take requests at this address")
CHALLENGED = (
    "Cloudflare answers for {} with a challenge that only a browser can pass. "
    "If that lasts, add a rule in Cloudflare that skips it for Mendery's server."
)


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)

    def value(self) -> Any:
        """Return the body as JSON, or None."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None

    def json(self) -> dict[str, Any] | None:
        """Return the body, if it is a JSON object."""
        value = self.value()
        return value if isinstance(value, dict) else None


def request(
    service: str,
    method: str,
    url: str,
    *,
    timeout: float,
    headers: Mapping[str, str] | None = None,
    content: bytes | None = None,
    also_accept: Collection[int] = (),
    most_bytes: int = MOST_REPLY_BYTES,
    public_only: bool = False,
) -> Reply:
    """Return a 2xx reply or raise `StepError`. `service` names the other side to editors.

    With `public_only`, nothing is sent to a private address.
    """
    endpoint = str(httpx.URL(url).copy_with(query=None, username=None, password=None))
    deadline = time.monotonic() + timeout
    sent = httpx.Headers({"User-Agent": USER_AGENT})
    sent.update(headers)
    try:
        guard = _guard(url) if public_only else None
        with (
            httpx.Client(timeout=timeout, verify=tls()) as client,
            client.stream(method, url, headers=sent, content=content, extensions=guard) as response,
        ):
            body = _read(response, deadline, most_bytes)
    except addresses.Private:
        message = f"The address of {service} is a private one, which only an engineer can allow."
        raise StepError("misconfigured", message) from None
    except httpx.RequestError as error:
        code, what, uncertain = classified(error)
        raise StepError(
            code, f"{service} {what}.", endpoint=endpoint, uncertain=uncertain
        ) from error
    if not response.is_success:  # Now, since a credential that was cut short would not be found.
        body = redact(body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    reply = Reply(response.status_code, body, response.headers)
    if reply.headers.get("cf-mitigated") == "challenge":
        raise StepError("dependency_unavailable", CHALLENGED.format(service), endpoint=endpoint)
    if response.is_success or reply.status in also_accept:
        return reply
    raise error_for(service, reply, endpoint)


def _guard(url: str) -> dict[str, Any]:
    """Check the name now, which is all that can be done behind a proxy, and then the connection."""
    if addresses.is_private(url):
        raise addresses.Private
    return {"trace": addresses.refusing_private_peers(httpx.URL(url).raw_host.decode())}


def error_for(service: str, reply: Reply, endpoint: str) -> StepError:
    server_error = reply.status >= 500
    code, what = STATUSES.get(reply.status, OTHER_SERVER_ERROR if server_error else OTHER_STATUS)
    body = reply.json() or {}
    at_fault = body["field"] if isinstance(body.get("field"), str) else ""
    said = f": {body['error'][:QUOTED_CHARACTERS]}" if isinstance(body.get("error"), str) else "."
    return StepError(
        code,
        f"{service} {what} (HTTP {reply.status}){said}",
        field=OUR_NAMES.get(at_fault, at_fault),
        endpoint=endpoint,
        retry_after=retry_after(reply.headers.get("Retry-After", "")),
        uncertain=server_error and reply.status not in STATUSES,
    )


def visit(service: str, url: str, *, timeout: float, public_only: bool = False) -> Shown:
    """Fetch a page as a visitor would. A redirect is reported, and not followed."""
    answers = [status for status in range(300, 500) if status not in (408, 429)]
    reply = request(
        service,
        "GET",
        url,
        timeout=timeout,
        also_accept=answers,
        most_bytes=MOST_PAGE_BYTES,
        public_only=public_only,
    )
    head = httpx.Response(reply.status, headers=reply.headers)
    links = (link for link in head.links.values() if link.get("rel", "").lower() == "canonical")
    return Shown(
        reply.status,
        within_limits(decode_page(reply.body, head.charset_encoding)),
        # A line each, since a crawler's name binds only the rules of its own header.
        robots_header="\n".join(head.headers.get_list("X-Robots-Tag")),
        location=head.headers.get("Location", ""),
        canonical_header=next((link["url"] for link in links), ""),
    )


def retry_after(header: str) -> float | None:
    """Return the seconds to wait, given whole seconds or a date in any of HTTP's three forms."""
    if header.strip().isdecimal():
        return float(header)
    try:
        moment = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    in_utc = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return max((in_utc - datetime.now(UTC)).total_seconds(), 0)


@cache
def tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _read(response: httpx.Response, deadline: float, most_bytes: int) -> bytes:
    """Read a reply's body, within a deadline and a size.

    By itself httpx times each read, so a reply that trickles in would never time out.
    """
    if "," in response.headers.get("Content-Encoding", ""):
        # httpx unpacks each chunk whole, and one that is packed twice can hold gigabytes.
        raise httpx.DecodingError("The reply is compressed more than once.")
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("The reply took too long.")
        if len(body) > most_bytes:
            break
    return bytes(body)


def classified(error: httpx.RequestError) -> tuple[str, str, bool]:
    """Return an error's code, what to say, and whether the request may have arrived."""
    match error:
        case httpx.ConnectError() if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return "misconfigured", "has a certificate that cannot be trusted", False
        case httpx.ConnectError() | httpx.ConnectTimeout() | httpx.ProxyError():
            return "dependency_unavailable", "could not be reached", False
        case httpx.TimeoutException():
            return "timeout", "did not answer in time", True
        case httpx.DecodingError():
            return "connection_lost", "sent a reply that cannot be unpacked", True
    return "connection_lost", "dropped the connection before it had answered", True
