"""A message of the outbox in words, for a person."""

from dataclasses import dataclass

from django.conf import settings
from django.urls import reverse

from jobs.accounts import links
from jobs.accounts.models import User
from jobs.models import AlertKind, Message

RAISED, CLEARED, DIGEST, TEST = "alert.raised", "alert.cleared", "jobs.digest", "channel.test"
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
        lines, count = [(text, url) for text, url in data["lines"]], data["count"]
        if more := count - len(lines):
            lines.append((f"… and {more:,} more.", whole_url(reverse("queue"))))
        return Words(lines[0][0] if count == 1 else f"{count:,} jobs need you", lines + choose)
    what = ": ".join(filter(None, [AlertKind(data["kind"]).label, data["pipeline_label"]]))
    if message.type == CLEARED:
        return Words(f"Cleared · {what}", [(f"It is over. It was: {data['message']}", ""), *choose])
    acknowledge = ("Acknowledge or mute it.", whole_url(reverse("alerts")))
    return Words(what, [(data["message"], data["url"]), acknowledge, *choose])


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
