"""What saving a site, a pipeline, a team, a rule, a channel and an account have in common."""

from collections.abc import Collection, Iterable, Sequence

from jobs import addresses
from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Conflict, NotAllowed, Refusal
from jobs.models import Action, Credential, Event
from jobs.models.event import Change
from jobs.pipelines import credentials
from jobs.sdk.secrets import keep_secret
from jobs.values import Fields, clean_text

LONGEST_CREDENTIAL = 2000
FROM_A_FILE = {"applied": True}


class ChangedMeanwhile(Conflict):
    """Someone saved it after the actor had loaded it."""

    def __init__(self, subject: str) -> None:
        self.event = Event.objects.filter(job=None, subject=subject).order_by("id").last()
        who = self.event.actor if self.event else "Someone"
        super().__init__(f"{who} saved the {subject} while you had this open. Nothing was saved.")


def check_as_seen(subject: str, stored: Fields, seen: Fields | None) -> None:
    """Refuse to save over what the actor has not seen. For a new one, they have seen `{}`."""
    if seen == {} and stored:
        raise Refusal(f"There is a {subject} already. Choose another name.", field="name")
    if seen is not None and seen != stored:
        raise ChangedMeanwhile(subject)


def check_no_twin(name: str, what: str, others: Iterable[str]) -> None:
    """Refuse a new name that people would take for another."""
    for other in others:
        if other != name and other.casefold() == name.casefold():
            raise Refusal(f"There is a {what} named {other} already.", field="name")


def check_may_change(
    actor: Actor, changes: Sequence[Change], open_to_leads: Collection[str]
) -> None:
    for change in () if actor.can(Ability.OPERATE) else changes:
        if change["field"] not in open_to_leads:
            raise NotAllowed(f"It takes an engineer to set “{change['field']}”.")


def check_may_name(actor: Actor, address: str, field: str) -> None:
    """Keep private addresses for engineers. It asks the resolver, so hold no lock."""
    if not actor.can(Ability.OPERATE) and addresses.is_private(address):
        raise NotAllowed("That is a private address, which only an engineer can name.", field=field)


def checked_credential(typed: str) -> str:
    typed = keep_secret(typed.strip(), "typed credential")
    if clean_text(typed) != typed or len(typed) > LONGEST_CREDENTIAL:
        raise Refusal("That cannot be the credential. Copy it again.", field="credential")
    return typed


def settle_credential(
    actor: Actor, owner: str, address: str, typed: str, *, forget: bool = False
) -> list[Change]:
    """Store a typed credential, or drop one that was typed for another address."""
    stored = Credential.objects.filter(owner=owner)
    old = "(hidden)" if stored.exists() else None
    if typed:
        credentials.store(owner, address, typed, actor.name)
        return [Change(field="credential", old=old, new="(typed)")]
    dropped, _ = (stored if forget else stored.exclude(address=address)).delete()
    return [Change(field="credential", old=old, new=None)] if dropped else []


def log_saved(
    action: Action, actor: Actor, subject: str, reason: str, changes: Sequence[Change]
) -> None:
    detail = FROM_A_FILE if actor.applies_a_file else {}
    Event.log(action, actor, subject=subject, reason=reason, changes=changes, detail=detail)
