"""Tells people their news: in the console, by mail if they chose that, and on channels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from jobs.accounts.models import User
from jobs.models import Event, Notification
from repair.alerts import digests, news
from repair.alerts.news import Kind, Notice
from repair.queries import bookmarks
from repair.queries.notifications import OVERTAKEN

EVENTS_PER_PASS = 5000
STALE_AFTER = timedelta(days=1)
KEPT_FOR = timedelta(days=90)
MOST_OF_A_KIND = 5
# An import can bring thousands of these. More than a few unread ones become one.
ROLLED_UP = {
    Kind.HAND_OVER: ("jobs were given to you.", "queue"),
    Kind.FAILED: ("of your jobs have stopped.", "queue"),
    Kind.FINDING: ("of your pages have a fault on the site.", "queue"),
    Kind.REVIEW: ("pages have come to a review that you can decide.", "reviews"),
}


def gather_news() -> int:
    """Read the audit log from where the last pass stopped, and tell people what concerns them."""
    with transaction.atomic():
        bookmark = bookmarks.locked("events")
        end = bookmarks.safe_end(bookmark, Event.objects.all(), EVENTS_PER_PASS)
        events = Event.objects.filter(
            pk__range=(bookmark.position + 1, end),
            action__in=news.OF_JOBS,
            at__gte=timezone.now() - STALE_AFTER,
        )
        found = events.select_related("job__page", "job__pipeline", "job__failure").order_by("id")
        told = _tell(news.news_in(list(found)))
        bookmark.position = end
        bookmark.save()
    return told


def tell_those_addressed(event: Event) -> None:
    """Tell of a mention or a reply in the event's own transaction, since people await those."""
    _tell(news.addressed_by(event))


def forget_notifications() -> int:
    return Notification.objects.filter(at__lt=timezone.now() - KEPT_FOR).delete()[0]


def _tell(found: Iterable[Notice]) -> int:
    notices = list(dict.fromkeys(found))
    groups = defaultdict[tuple[User, Notification.Kind], list[Notice]](list)
    for notice in notices:
        if not notice.only_by_mail:
            groups[notice.user, notice.kind].append(notice)
    for (user, kind), group in groups.items():
        _store(user, kind, group)
    digests.gather(notices)
    return len(notices)


def _store(user: User, kind: Notification.Kind, notices: Sequence[Notice]) -> None:
    new = [Notification(user=user, kind=kind, job=n.job, text=n.text, link=n.link) for n in notices]
    if kind in ROLLED_UP:
        unread = Notification.objects.filter(user=user, kind=kind, read=False)
        unread.filter(OVERTAKEN).update(read=True)
        unread.filter(count=1, job__in=[notice.job for notice in notices]).update(read=True)
        if (count := len(new) + sum(unread.values_list("count", flat=True))) > MOST_OF_A_KIND:
            unread.delete()
            words, route = ROLLED_UP[kind]
            new, last = new[-1:], new[-1]
            last.count, last.text = count, f"{count:,} {words}"
            last.link = reverse(route, query={"tab": "mine"})
    Notification.objects.bulk_create(new)
