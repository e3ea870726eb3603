"""JSON requests that are signed as Standard Webhooks describes."""

import json
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from jobs.sdk import http
from jobs.sdk.errors import StepError
from jobs.sdk.secrets import SecretName, secret
from jobs.values import MAX_BYTES, Fields, is_web_address


def _endpoint(url: str) -> str:
    if not is_web_address(url) or "@" in url.split("/")[2]:
        raise ValueError("must be an address such as https://cms.example/hook, with no credentials")
    return url


class Receiver(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    url: Annotated[str, AfterValidator(_endpoint)]
    secret_env: SecretName
    timeout: Annotated[float, Field(gt=0, le=300)] = 20

    def send(
        self,
        service: str,
        kind: str,
        data: Fields,
        message_id: str,
        correlation_id: str,
        also_accept: Collection[int] = (),
        key: str = "",
        *,
        public_only: bool = False,
    ) -> http.Reply:
        body, now = json.dumps({"type": kind, "data": data}), datetime.now(UTC)
        try:
            signature = Webhook(key or secret(self.secret_env)).sign(message_id, now, body)
        except (ValueError, EmptyWebhookSecretError):
            message = (
                f"{self.secret_env or 'The secret'} must be whsec_ followed by a key in base64."
            )
            raise StepError("auth_failed", message) from None
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": f'"{message_id}"',
            "X-Correlation-ID": correlation_id,
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signature,
        }
        return http.request(
            service,
            "POST",
            self.url,
            headers=headers,
            content=body.encode(),
            timeout=self.timeout,
            also_accept=also_accept,
            most_bytes=2 * MAX_BYTES,
            public_only=public_only,
        )


def json_of(service: str, reply: http.Reply) -> Fields:
    """Return a reply's JSON object, or raise `StepError`. An empty reply is an empty object."""
    body = reply.json()
    if body is None and reply.body.strip():
        message = f"{service} answered with something other than JSON, such as a web page."
        raise StepError("misconfigured", message, uncertain=True)
    return body or {}
