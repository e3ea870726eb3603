"""Sends what is in the outbox, in a pass, and tries again for a day."""

from datetime import timedelta

from django.db.models import Exists, F, Max, Min, OuterRef, Q
from django.utils import timezone

from jobs.engine import records, retry
from jobs.engine.periodic import for_each, postpone
from jobs.models import Message
from jobs.sdk import StepError
from jobs.sdk.codes import look_up
from repair.alerts.channels import outlet_for, send_mail

BACKOFF = retry.Policy(retries=0, base_seconds=30, cap_seconds=3600)
GIVEN_UP_AFTER = timedelta(days=1)
# Longer than any try, so that only a scheduler which died leaves one to be repeated.
TRY_ENDS_WITHIN = timedelta(minutes=10)
KEPT_FOR = timedelta(days=30)
MOST_PER_PASS = 50


def send_due() -> int:
    """Send one due message for each channel and person, which keeps to Slack's one a second."""
    same_place = Q(channel=OuterRef("channel")) | Q(user=OuterRef("user"))
    before_it = Message.objects.filter(
        same_place, alert=OuterRef("alert"), pk__lt=OuterRef("pk"), due_at__isnull=False
    )
    due = Message.objects.filter(~Exists(before_it), due_at__lte=timezone.now())
    firsts = due.values("channel", "user").annotate(first=Min("id")).values("first")
    return for_each(list(Message.objects.filter(pk__in=firsts)[:MOST_PER_PASS]), send)


def failing() -> list[Message]:
    """Return each channel's and person's last tried message, if it did not get through."""
    tried = Message.objects.filter(~Q(error="") | Q(sent_at__isnull=False))
    lasts = tried.values("channel", "user").annotate(last=Max("id")).values("last")
    return list(
        Message.objects.filter(pk__in=lasts, sent_at=None).select_related("channel", "user")
    )


def forget_messages() -> int:
    return Message.objects.filter(due_at=None, created_at__lt=timezone.now() - KEPT_FOR).delete()[0]


def send(seen: Message) -> bool:
    if postpone(seen, "due_at", TRY_ENDS_WITHIN, tries=F("tries") + 1) is None:
        return False
    now, row = timezone.now(), Message.objects.filter(pk=seen.pk)
    message = row.get()  # A digest may have grown until now.
    try:
        _deliver(message)
    except StepError as error:
        seconds = max(BACKOFF.delay(min(message.tries, 20)), retry.clamped(error.retry_after))
        hopeless = not look_up(error.code).retryable or now - message.created_at > GIVEN_UP_AFTER
        again = None if hopeless else now + timedelta(seconds=seconds)
        row.update(error=records.safe(error), due_at=again)
        return False
    row.update(sent_at=timezone.now(), due_at=None, error="")
    return True


def _deliver(message: Message) -> None:
    if message.channel:
        outlet_for(message.channel.name, message.channel.definition).deliver(message)
    elif message.user and message.user.is_active and message.user.email:
        send_mail([message.user.email], message)
    else:
        raise StepError("misconfigured", "The account has been deactivated, or has no address.")
