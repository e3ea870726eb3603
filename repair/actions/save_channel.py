from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal, did_you_mean
from jobs.models import Action, Channel, Event, Message, Pipeline
from jobs.models.event import changes_between
from jobs.models.history import sign
from jobs.pipelines.validation import check_name
from jobs.values import Fields
from repair.actions.base import checked_reason
from repair.alerts import outbox
from repair.alerts.channels import outlet_for
from repair.alerts.wording import TEST


@transaction.atomic
def save_channel(actor: Actor, name: str, data: Fields, *, reason: str) -> bool:
    """Create or update a channel for alerts, and say whether it changed."""
    actor.require(Ability.OPERATE)
    reason = checked_reason(reason)
    check_name(name, "channel")
    outlet, known = outlet_for(name, data), Pipeline.objects.values_list("name", flat=True)
    for unknown in sorted(set(outlet.pipelines) - set(known)):
        nearest = did_you_mean(unknown, known)
        raise Refusal(f"The channel {name} names the unknown pipeline “{unknown}”.{nearest}")
    channel = Channel.objects.select_for_update().filter(name=name).first()
    channel = channel or Channel(name=name, definition={})
    stored = outlet.model_dump(exclude_unset=True)
    if changes := changes_between(channel.definition, stored):
        channel.definition = stored
        sign(channel, actor, reason)
        channel.save()
        subject = f"channel {name}"
        Event.log(Action.CHANNEL_SAVED, actor, subject=subject, reason=reason, changes=changes)
    return bool(changes)


def try_channel(actor: Actor, channel: Channel) -> None:
    """Send a test message now, once."""
    actor.require(Ability.OPERATE)
    later = timezone.now() + outbox.TRY_ENDS_WITHIN  # Or the scheduler might get there first.
    message = Message.objects.create(channel=channel, type=TEST, data={}, due_at=later)
    if not outbox.send(message):
        Message.objects.filter(pk=message.pk).update(due_at=None)
        raise Refusal(Message.objects.get(pk=message.pk).error)
