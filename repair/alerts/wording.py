"""A message of the outbox in words, for a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.timesince import timesince

from jobs.accounts import links
from jobs.accounts.models import User
from jobs.models import AlertKind, Message
from jobs.values import Fields

RAISED, CLEARED, DIGEST, TEST = "alert.raised", "alert.cleared", "jobs.digest", "channel.test"
NOTIFICATIONS, REVIEWS = "notifications", "reviews.waiting"
INVITATION, PASSWORD_LINK = "account.invitation", "account.password"


@dataclass(frozen=True)
class Words:
    subject: str
    lines: list[tuple[str, str]]
    """Each a text and an address, which may be empty."""


def whole_url(path: str) -> str:
    return f"{settings.MENDERY_URL}{path}"


def words_of(message: Message) -> Words:
    data = message.data
    choose = []
    if message.user_id:
        choose.append(("Choose what you get by email.", whole_url(reverse("mail"))))
    if message.type == TEST:
        return Words("A test", [("This channel works.", "")])
    if message.user and message.type in (INVITATION, PASSWORD_LINK):
        return _with_a_link(message.user, is_new=message.type == INVITATION)
    if message.type == DIGEST:
        lines, count = _with_the_rest(data["lines"], data["count"]), data["count"]
        return Words(lines[0][0] if count == 1 else f"{count:,} jobs need you", lines + choose)
    if message.type == NOTIFICATIONS:
        told = [(f"For {', '.join(n['users'])}: {n['text']}", n["url"]) for n in data["items"]]
        subject = f"{data['count']:,} notification{pluralize(data['count'])}"
        return Words(subject, _with_the_rest(told, data["count"]))
    if message.type == REVIEWS:
        subject = f"{data['count']:,} {pluralize(data['count'], 'review waits,reviews wait')}"
        return Words(subject, [(_waiting(each), each["url"]) for each in data["items"]])
    what = ": ".join(filter(None, [AlertKind(data["kind"]).label, data["pipeline_label"]]))
    if message.type == CLEARED:
        return Words(f"Cleared · {what}", [(f"It is over. It was: {data['message']}", ""), *choose])
    acknowledge = ("Acknowledge or mute it.", whole_url(reverse("alerts")))
    return Words(what, [(data["message"], data["url"]), acknowledge, *choose])


def _with_the_rest(shown: Sequence[Sequence[str]], count: int) -> list[tuple[str, str]]:
    lines = [(text, url) for text, url in shown]
    if more := count - len(lines):
        lines.append((f"… and {more:,} more.", whole_url(reverse("notifications"))))
    return lines


def _waiting(gate: Fields) -> str:
    waited = timesince(datetime.fromisoformat(gate["since"]), depth=1)
    where = f"{gate['pipeline_label']}, {gate['gate'].lower()}"
    return f"{where}: {gate['count']:,}. The oldest has waited {waited}."


def _with_a_link(user: User, *, is_new: bool) -> Words:
    """Word an invitation or a password mail.

    The link is made as the mail is sent, so that the outbox never holds one.
    """
    days, link = settings.PASSWORD_RESET_TIMEOUT // 86_400, whole_url(links.path_for(user))
    choose = (f"Your username is {user}. Choose your password here, within {days} days:", link)
    if is_new:
        about = "You have been invited to Mendery, where your team repairs and reviews its pages."
        return Words("Your account is ready", [(about, ""), choose])
    ignore = "If you did not ask for this, ignore it. Your password stays as it is."
    return Words("Choose a new password", [choose, (ignore, "")])
