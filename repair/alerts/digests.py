"""Puts people's news in the outbox, for them and for the channels that take it.

What comes within a short time is gathered into one message, so that an import which stops a
thousand jobs sends a few and not a thousand.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.db.models import Max
from django.db.models.functions import Coalesce
from django.utils import timezone

from jobs.accounts.models import User
from jobs.models import Channel, Message
from jobs.values import Fields, Value
from repair.alerts.channels import outlet_for
from repair.alerts.news import Notice
from repair.alerts.wording import DIGEST, NOTIFICATIONS, whole_url

MOST_LINES = 20
BETWEEN_MAILS, BETWEEN_POSTS = timedelta(minutes=10), timedelta(minutes=1)


def gather(notices: Sequence[Notice]) -> None:
    if not notices:
        return
    mail = defaultdict[User, list[Value]](list)
    for notice in notices if settings.MENDERY_SENDS_MAIL else ():
        if notice.user.email and not set(notice.mail).isdisjoint(notice.user.wanted_mail):
            mail[notice.user].append([notice.text, whole_url(notice.link)])
    for user in sorted(mail, key=lambda user: user.pk):  # Everyone locks in this order.
        _add(Message(user=user, type=DIGEST), "lines", mail[user], BETWEEN_MAILS)
    for channel in Channel.objects.order_by("id"):
        outlet = outlet_for(channel.name, channel.definition)
        taken = [n for n in notices if not n.only_by_mail and outlet.takes_news(n.kind, n.job)]
        if taken:
            _add(
                Message(channel=channel, type=NOTIFICATIONS), "items", _items(taken), BETWEEN_POSTS
            )


def _items(notices: Sequence[Notice]) -> list[Fields]:
    """Give each piece of news once, with all whom it is for."""
    users = defaultdict[tuple[str, int, str, str], list[str]](list)
    for each in notices:
        users[each.kind, each.job.pk, each.text, each.link].append(each.user.username)
    return [
        {"kind": kind, "job": job, "text": text, "url": whole_url(link), "users": names}
        for (kind, job, text, link), names in users.items()
    ]


def _add(blank: Message, key: str, lines: Sequence[Value], gap: timedelta) -> None:
    """Add lines to the message of this kind that has not been tried yet, or else to a new one."""
    same = Message.objects.filter(user=blank.user, channel=blank.channel, type=blank.type)
    message = same.select_for_update().filter(tries=0).first()
    if message is None:
        message, now = blank, timezone.now()
        last = same.aggregate(at=Max(Coalesce("sent_at", "created_at")))["at"]
        message.due_at, message.data = max(now, last + gap) if last else now, {key: [], "count": 0}
    new = [line for line in lines if line not in message.data[key]]
    shown = [*message.data[key], *new][:MOST_LINES]
    message.data = {key: shown, "count": message.data["count"] + len(new)}
    message.save()
