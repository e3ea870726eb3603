"""The kinds of channel: what each needs to know, and how it sends a message."""

import json
import smtplib
from typing import Annotated

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.core.validators import validate_email
from django.db.models import TextChoices
from pydantic import AfterValidator, Field

from jobs.errors import Refusal
from jobs.models import Alert, AlertKind, Job, Message, Notification, Pipeline
from jobs.pipelines import credentials
from jobs.pipelines.base_schema import Table
from jobs.pipelines.explain import parse
from jobs.sdk import StepError, http
from jobs.sdk.secrets import SecretNameOrTyped, typed_or_named
from jobs.sdk.signed import Receiver
from jobs.values import Fields, is_web_address
from repair.alerts.wording import words_of


def _address(text: str) -> str:
    try:
        validate_email(text)
    except ValidationError:
        raise ValueError("is not an email address") from None
    return text


def _one_of(kinds: type[TextChoices]) -> AfterValidator:
    def check(text: str) -> str:
        if text not in kinds.values:
            raise ValueError(f"must be one of: {', '.join(kinds.values)}")
        return text

    return AfterValidator(check)


class Outlet(Table):
    """A channel's settings. With no `alerts` or no `pipelines`, it takes them all."""

    kind: str
    active: bool = True
    takes_alerts: bool = True
    alerts: list[Annotated[str, _one_of(AlertKind)]] = []
    notifications: list[Annotated[str, _one_of(Notification.Kind)]] = []
    reviews_every_hours: Annotated[int, Field(ge=1, le=24 * 7)] | None = None
    pipelines: list[str] = []

    def takes(self, alert: Alert) -> bool:
        kinds = set(self.alerts or AlertKind.values)
        if AlertKind.NEW_CAUSE in kinds:  # An import's summary stands for its new causes.
            kinds.add(AlertKind.IMPORT)
        return self.takes_alerts and alert.kind in kinds and self._follows(alert.pipeline)

    def takes_news(self, kind: str, job: Job) -> bool:
        return kind in self.notifications and self._follows(job.pipeline)

    def _follows(self, pipeline: Pipeline | None) -> bool:
        return self.active and (
            not (self.pipelines and pipeline) or str(pipeline) in self.pipelines
        )

    def deliver(self, message: Message) -> None:
        """Send a message, or raise `StepError`, whose code says whether another try may help."""
        raise NotImplementedError


class Email(Outlet):
    to: Annotated[list[Annotated[str, AfterValidator(_address)]], Field(min_length=1)]

    def deliver(self, message: Message) -> None:
        send_mail(self.to, message)


class Slack(Outlet):
    url_env: SecretNameOrTyped = ""
    public_only: bool = False

    def deliver(self, message: Message) -> None:
        owner = f"channel {message.channel}"
        url = typed_or_named(credentials.read(owner, ""), self.url_env, f"The {owner}").strip()
        if not is_web_address(url):
            raise StepError("misconfigured", f"{self.url_env} is not a web address.")
        words = words_of(message)
        lines = [f"*{_inert(words.subject)}*"]
        lines += [_inert(text) + (f" <{link}|Open>" if link else "") for text, link in words.lines]
        body = json.dumps({"text": "\n".join(lines), "unfurl_links": False}).encode()
        headers = {"Content-Type": "application/json"}
        reply = http.request(
            "Slack",
            "POST",
            url,
            timeout=10,
            headers=headers,
            content=body,
            also_accept=[400, 403, 404, 410],
            public_only=self.public_only,
        )
        if reply.status >= 400:
            said = reply.body.decode(errors="replace")[:100]
            raise StepError("misconfigured", f"Slack refused it (HTTP {reply.status}): {said}")


class Webhook(Outlet, Receiver):
    def deliver(self, message: Message) -> None:
        self.send("The receiver", message.type, message.data, str(message.uuid), str(message.uuid))


KINDS: dict[str, type[Outlet]] = {"email": Email, "slack": Slack, "webhook": Webhook}


def outlet_for(name: str, definition: Fields) -> Outlet:
    kind = definition.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        raise Refusal(f"“channel.{name}.kind” must be one of: {', '.join(KINDS)}.")
    return parse(KINDS[kind], definition, f"channel.{name}")


def send_mail(to: list[str], message: Message) -> None:
    if not settings.MENDERY_SENDS_MAIL:
        raise StepError("misconfigured", "MENDERY_EMAIL_URL is not set where the scheduler runs.")
    words = words_of(message)
    body = "\n\n".join(f"{text}\n{link}".strip() for text, link in words.lines)
    # The same id on every try, so that a mail server can drop a repeat.
    headers = {"Message-ID": f"<{message.uuid}@mendery>", "Auto-Submitted": "auto-generated"}
    headers["To"] = ", ".join(to)
    subject = f"[Mendery] {' '.join(words.subject.split())}"[:200]
    refusals: dict[str, tuple[int, str | bytes]] = {}
    # A mail each, since a server that takes one for some people says nothing of the others.
    for address in (each for each in dict.fromkeys(to) if each not in message.reached):
        try:
            EmailMessage(subject, f"{body}\n", to=[address], headers=headers).send()
        except smtplib.SMTPRecipientsRefused as error:
            [refusals[address]] = error.recipients.values()
        except smtplib.SMTPResponseException as error:
            refusals[address] = error.smtp_code, error.smtp_error
        except OSError as error:
            raise StepError("dependency_unavailable", f"The mail server failed: {error}") from None
        else:
            message.reached.append(address)
            Message.objects.filter(pk=message.pk).update(reached=message.reached)
    if refusals:
        is_final = all(status >= 500 for status, _ in refusals.values())
        said = "; ".join(_answer(address, *answer) for address, answer in refusals.items())
        code = "misconfigured" if is_final else "dependency_unavailable"
        raise StepError(code, f"The mail server answered {said}")


def _answer(address: str, status: int, said: str | bytes) -> str:
    text = said.decode(errors="replace") if isinstance(said, bytes) else said
    return f"{status}: {text} (for {address})"


def _inert(text: str) -> str:
    """Escape text for Slack, so that a page's title cannot mention anyone or pass for a link."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
