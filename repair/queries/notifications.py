"""A person's notifications, and which of them still call for something."""

from django.db.models import ExpressionWrapper, Q, QuerySet
from django.db.models.fields import BooleanField

from jobs.accounts.models import User
from jobs.models import Notification, State

Kind = Notification.Kind
# Someone has dealt with the job since. One that stands for many jobs is not followed up.
OVERTAKEN = Q(count=1) & (
    Q(~Q(job__state=State.AWAITING_REVIEW), kind=Kind.REVIEW)
    | Q(kind__in=[Kind.FAILED, Kind.CHANGES], job__stuck_at=None)
)
UNREAD = Q(read=False) & ~OVERTAKEN


def notifications_of(user: User | None) -> QuerySet[Notification]:
    unread = ExpressionWrapper(UNREAD, output_field=BooleanField())
    return Notification.objects.filter(user=user).annotate(unread=unread)


def unread_by(user: User | None) -> QuerySet[Notification]:
    return Notification.objects.filter(UNREAD, user=user)
