"""A site behind any program that can take a signed request. docs/sites.md gives the protocol."""

import json
from base64 import b64encode
from collections.abc import Callable, Collection, Iterator
from uuid import UUID, uuid4

from jobs.connectors.visiting import visit
from jobs.sdk import (
    Connector,
    Document,
    Holding,
    Image,
    Note,
    Receipt,
    Shown,
    SiteOptions,
    connector,
    http,
)
from jobs.sdk.secrets import SecretNameOrTyped
from jobs.sdk.signed import Receiver, json_of
from jobs.values import Fields, clean_text, is_web_address

NOT_SUPPORTED = (400, 404, 405, 422, 501)
CANNOT_TELL = (
    "Something answers there, but not to “page.status”. So Mendery cannot tell whether it is the "
    "receiver, or what became of a page whose reply was lost."
)
LONGEST_REPLY_VALUE = 2000
WHERE = ("path", "url")
WHOLE = (
    *(*WHERE, "title", "description", "canonical", "robots", "language", "html"),
    *("date", "author", "categories", "tags", "post_type", "image", "aliases", "redirect_to"),
)
IF_ANY = ("seo_title", "image_alt", "site_fields", "shortcodes")


class WebhookOptions(SiteOptions, Receiver):
    secret_env: SecretNameOrTyped = ""
    idempotent: bool = True
    read_back: bool = False


@connector
class WebhookSite(Connector):
    kind = "webhook"
    options_class = WebhookOptions
    credential_key = "secret_env"
    options: WebhookOptions

    @property
    def idempotent(self) -> bool:
        return self.options.idempotent

    @property
    def is_visited(self) -> bool:
        return self.options.read_back

    @property
    def settle_seconds(self) -> float:
        return 3 * self.options.timeout

    def publish(self, document: Document, guard: Callable[[], None]) -> Receipt:
        # Only what is fixed for the revision, so that a repeated key comes with the same body.
        content = document.content
        data = {"page": document.page_id, "key": document.page_key, "revision": document.revision}
        data |= {name: getattr(content, name) for name in (WHERE if content.withdrawn else WHOLE)}
        if not content.withdrawn:
            data["images"] = [_embedded(path, document.read_image(path)) for path in content.images]
            data |= {name: getattr(content, name) for name in IF_ANY if getattr(content, name)}
        if content.structured_data and not content.withdrawn:
            data["structured_data"] = json.loads(content.structured_data)
        kind = "page.withdraw" if content.withdrawn else "page.publish"
        guard()
        reply = self._send(kind, data, document.idempotency_key, document.correlation_id)
        return _receipt(json_of(self.name, reply))

    def look_up(self, document: Document) -> Holding | None:
        return self._status(document.page_id, document.correlation_id)

    def read_back(self, url: str, path: str) -> Shown | None:
        return visit(self, url, self.options.timeout)

    def check(self) -> None:
        self._status(str(UUID(int=0)), str(uuid4()))

    def examine(self) -> Iterator[Note]:
        if self._status(str(UUID(int=0)), str(uuid4())):
            yield Note("The receiver takes our signature, and can say which revision it holds.")
        else:
            yield Note(CANNOT_TELL, True)

    def _send(
        self, kind: str, data: Fields, message: str, correlation: str, accept: Collection[int] = ()
    ) -> http.Reply:
        options = self.options
        key, public_only = self.credential(), options.public_only
        return options.send(
            self.name, kind, data, message, correlation, accept, key, public_only=public_only
        )

    def _status(self, page_id: str, correlation_id: str) -> Holding | None:
        data = {"page": page_id}
        reply = self._send("page.status", data, str(uuid4()), correlation_id, NOT_SUPPORTED)
        body = reply.json() or {}
        revision = body.get("revision", "")
        if isinstance(revision, str) and revision.isdecimal() and len(revision) < 10:
            revision = int(revision)
        known = revision is None or (type(revision) is int and 0 < revision < 2**31)
        return Holding(revision, _receipt(body)) if known and reply.status < 300 else None


def _embedded(path: str, image: Image) -> dict[str, str]:
    return {"path": path, "type": image.media_type, "data": b64encode(image.data).decode()}


def _receipt(body: Fields) -> Receipt:
    """Make a receipt from a reply. The console links to its address, so that must be one."""
    url, remote_id = body.get("url"), body.get("id")
    usable = isinstance(url, str) and len(url) <= LONGEST_REPLY_VALUE and is_web_address(url)
    return Receipt(
        url=str(url) if usable else "",
        remote_id="" if remote_id is None else clean_text(str(remote_id), LONGEST_REPLY_VALUE),
    )
