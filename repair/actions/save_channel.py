from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import NotAllowed, Refusal, did_you_mean
from jobs.models import Action, Channel, Message, Pipeline
from jobs.models.event import changes_between
from jobs.models.history import sign
from jobs.pipelines.validation import check_name
from jobs.values import Fields, Value, is_web_address
from repair.actions import set_up
from repair.actions.base import checked_reason
from repair.alerts import outbox
from repair.alerts.channels import Outlet, Slack, outlet_for
from repair.alerts.wording import TEST

NO_ADDRESS = "“channel.{}.url_env” is missing. Name a variable, or type the address in the console."
OPEN_TO_LEADS = (*Outlet.model_fields, "to")


def save_channel(
    actor: Actor,
    name: str,
    data: Fields,
    *,
    reason: str,
    credential: str = "",
    forget_credential: bool = False,
    seen: Fields | None = None,
) -> bool:
    """Create or update a channel, and say whether it changed. Slack's address is a credential."""
    actor.require(Ability.MANAGE)
    reason, credential = checked_reason(reason), set_up.checked_credential(credential)
    check_name(name, "channel")
    subject, wanted = f"channel {name}", _checked(actor, name, data, credential)
    with transaction.atomic():
        channel = Channel.objects.select_for_update().filter(name=name).first()
        before = channel.definition if channel else {}
        set_up.check_as_seen(subject, before, seen)
        set_up.check_may_change(actor, changes_between(before, wanted), OPEN_TO_LEADS)
        if channel is None:
            set_up.check_no_twin(name, "channel", Channel.objects.values_list("name", flat=True))
            if wanted["kind"] == "slack" and not (credential or wanted.get("url_env")):
                raise Refusal(NO_ADDRESS.format(name), field="credential")
        if credential:
            wanted.pop("public_only", None)
            wanted |= {} if actor.can(Ability.OPERATE) else {"public_only": True}
        forget = forget_credential or wanted["kind"] != "slack"
        edits = changes_between(before, wanted)
        changes = edits + set_up.settle_credential(actor, subject, "", credential, forget=forget)
        if edits:
            channel = channel or Channel(name=name)
            channel.definition = wanted
            sign(channel, actor, reason)
            channel.save()
        if changes:
            set_up.log_saved(Action.CHANNEL_SAVED, actor, subject, reason, changes)
    return bool(changes)


def _checked(actor: Actor, name: str, data: Fields, address: str) -> dict[str, Value]:
    outlet, known = outlet_for(name, data), Pipeline.objects.values_list("name", flat=True)
    for unknown in sorted(set(outlet.pipelines) - set(known)):
        nearest = did_you_mean(unknown, known)
        raise Refusal(f"The channel {name} names the unknown pipeline “{unknown}”.{nearest}")
    if address:
        if not (isinstance(outlet, Slack) and is_web_address(address)):
            message = "A Slack channel's address starts with https://, and no other kind has one."
            raise Refusal(message, field="credential")
        if outlet.url_env and not actor.can(Ability.OPERATE):
            message = "Its address is the server's, so only an engineer can change it."
            raise NotAllowed(message, field="credential")
        set_up.check_may_name(actor, address, "credential")
    return outlet.model_dump(exclude_unset=True)


def try_channel(actor: Actor, channel: Channel) -> None:
    """Send a test message now, once."""
    actor.require(Ability.MANAGE)
    later = timezone.now() + outbox.TRY_ENDS_WITHIN  # Or the scheduler might get there first.
    message = Message.objects.create(channel=channel, type=TEST, data={}, due_at=later)
    if not outbox.send(message):
        Message.objects.filter(pk=message.pk).update(due_at=None)
        raise Refusal(Message.objects.get(pk=message.pk).error)
