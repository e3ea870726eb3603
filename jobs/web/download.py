"""One GET, through its redirects, within limits of size and time."""

import time
import zlib
from collections.abc import Callable, Collection, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from io import BytesIO
from typing import IO

import httpx

from jobs import addresses
from jobs.sdk import StepError, http

MOST_REDIRECTS = 5
GONE = (404, 410)
DOWN_FOR_NOW = (408, 425, 429)
VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
HEADERS = {"User-Agent": http.USER_AGENT, "Accept-Encoding": "gzip"}


@dataclass(frozen=True)
class Download:
    body: bytes
    media_type: str = ""
    charset: str = ""
    validators: Mapping[str, str] = field(default_factory=dict)
    """The headers with which a later request can ask whether it has changed."""
    is_unchanged: bool = False


@dataclass(frozen=True)
class Limits:
    seconds: float
    most_bytes: int
    """With 0, the body is not read."""
    allowed_hosts: Collection[str] = ()


class UnknownHost(StepError):
    """Raised when a host is gone, as far as the resolver knows."""


def download(
    url: str,
    limits: Limits,
    before_each: Callable[[str], None] = lambda host: None,
    *,
    validators: Mapping[str, str] | None = None,
    authorization: str = "",
    into: IO[bytes] | None = None,
) -> Download:
    """Fetch an address, or raise `StepError` with one of the `source_` codes.

    Each redirect is guarded anew, and gets the `authorization` only at the address's own origin.
    With `into`, the body is written there and not returned.
    """
    deadline, address = time.monotonic() + limits.seconds, url
    try:
        # Not the environment's proxy, which would look the name up itself, nor its .netrc.
        with httpx.Client(trust_env=False, verify=http.tls(), headers=HEADERS) as client:
            for _ in range(MOST_REDIRECTS + 1):
                target = httpx.URL(address)
                if target.scheme not in addresses.PORTS or not target.host:
                    raise httpx.InvalidURL(address)
                found = addresses.addresses_of(target, limits.allowed_hosts)
                began = time.monotonic()
                before_each(target.netloc.decode())
                deadline += time.monotonic() - began
                headers = dict(validators or {})
                if authorization and _origin(target) == _origin(httpx.URL(url)):
                    headers["Authorization"] = authorization
                with closing(_send(client, target, found, deadline, headers)) as response:
                    if validators and response.status_code == 304:
                        return Download(b"", is_unchanged=True)
                    if not response.has_redirect_location:
                        return _read(url, response, limits.most_bytes, deadline, into)
                    address = str(target.join(response.headers["Location"]))
    except addresses.Private:
        how = "is" if address == url else "redirects to"
        raise _error("source_private", url, f"{how} a private address") from None
    except addresses.NoSuchHost:
        raise UnknownHost("source_gone", f"{url} names a host that does not exist.") from None
    except (httpx.InvalidURL, httpx.DecodingError, zlib.error, ValueError):
        raise _error("source_unusable", url, "does not lead to a page that can be read") from None
    except httpx.RequestError as error:
        code, what, _ = http.classified(error)
        code = "source_unusable" if code == "misconfigured" else "source_unavailable"
        raise _error(code, url, what) from None
    raise _error("source_unusable", url, f"redirects more than {MOST_REDIRECTS} times")


def _origin(url: httpx.URL) -> tuple[str, bytes]:
    return url.scheme, url.netloc


def _send(
    client: httpx.Client,
    url: httpx.URL,
    found: list[str],
    deadline: float,
    headers: dict[str, str],
) -> httpx.Response:
    def connect(address: str, share: int) -> httpx.Response:
        left = max(deadline - time.monotonic(), 0.001)
        client.cookies.clear()  # They would be filed under the address, which hosts share.
        request = client.build_request(
            "GET",
            url.copy_with(host=address, userinfo=b""),
            headers=headers | {"Host": url.netloc.decode(), "Connection": "close"},
            timeout=httpx.Timeout(left, connect=left / share),
            extensions={"sni_hostname": url.raw_host.decode()},
        )
        return client.send(request, stream=True)

    for index, address in enumerate(found[:-1]):
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return connect(address, len(found) - index)
    return connect(found[-1], 1)


def _read(
    url: str, response: httpx.Response, most_bytes: int, deadline: float, into: IO[bytes] | None
) -> Download:
    status = response.status_code
    if status in GONE:
        raise _error("source_gone", url, f"is gone (HTTP {status})")
    if status in DOWN_FOR_NOW or status >= 500:
        error = _error("source_unavailable", url, f"is down for now (HTTP {status})")
        error.retry_after = http.retry_after(response.headers.get("Retry-After", ""))
        raise error
    if not response.is_success:
        raise _error("source_unusable", url, f"does not let Mendery read it (HTTP {status})")
    encoding = response.headers.get("Content-Encoding", "identity").lower()
    if most_bytes and encoding not in ("identity", "gzip"):
        raise httpx.DecodingError(encoding)
    # httpx would unpack each chunk whole, and a small one can hold gigabytes.
    body, unzip = BytesIO(), zlib.decompressobj(wbits=31)
    file = into or body
    for chunk in response.iter_raw() if most_bytes else ():
        file.write(unzip.decompress(chunk, most_bytes + 1) if encoding == "gzip" else chunk)
        if file.tell() > most_bytes:
            raise too_large(url, most_bytes)
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("The reply took too long.")
    if encoding == "gzip" and file.tell() and not unzip.eof:
        raise httpx.RemoteProtocolError("The reply was cut off.")
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    given = {asks: response.headers.get(tells, "") for tells, asks in VALIDATORS.items()}
    validators = {name: value for name, value in given.items() if value and value.isascii()}
    return Download(body.getvalue(), media_type, response.charset_encoding or "", validators)


def too_large(url: str, most_bytes: int) -> StepError:
    return _error("source_unusable", url, f"is larger than {most_bytes:,} bytes")


def _error(code: str, url: str, what: str) -> StepError:
    return StepError(code, f"{url} {what}.", endpoint=url.partition("?")[0])
