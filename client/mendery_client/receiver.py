"""Takes re-runs by signed webhook, for a team that prefers that to asking for them."""

from collections.abc import Callable, Iterable
from typing import Any

from celery import Celery
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from mendery_client import reruns
from mendery_client.watcher import Watcher

MOST_REQUEST_BYTES = 30_000_000
HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")


def receiver(app: Celery, watcher: Watcher, secret: str) -> Callable[..., Iterable[bytes]]:
    def status_for(environ: dict[str, Any]) -> str:
        if not secret:
            return "401 Unauthorized"  # Anyone could sign with an empty secret.
        headers = {n: environ.get(f"HTTP_{n.upper().replace('-', '_')}", "") for n in HEADERS}
        try:
            length = min(max(int(environ.get("CONTENT_LENGTH") or 0), 0), MOST_REQUEST_BYTES)
            message = Webhook(secret).verify(environ["wsgi.input"].read(length), headers)["data"]
        except (WebhookVerificationError, ValueError):
            return "401 Unauthorized"
        # The rest of a chain may be made of any tasks. The worker checks those.
        task = app.tasks.get(message["task"])
        if not message.get("resume") and (task is None or not watcher.covers(task)):
            return "404 Not Found"
        reruns.queue(app, watcher, message)
        return "204 No Content"

    def receive(environ: dict[str, Any], start_response: Callable[..., Any]) -> list[bytes]:
        start_response(status_for(environ), [])
        return []

    return receive
