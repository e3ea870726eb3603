from dataclasses import dataclass

from django.conf import settings
from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine import records
from jobs.errors import NotAllowed, Refusal, did_you_mean
from jobs.models import Action, Dependency, Site
from jobs.models.event import changes_between
from jobs.models.history import sign
from jobs.pipelines import credentials
from jobs.pipelines.bound import connector_for
from jobs.pipelines.commands import COMMANDS
from jobs.pipelines.credentials import ADDRESS_KEYS
from jobs.pipelines.validation import check_name, make_connector
from jobs.pipelines.versions import add_version
from jobs.publishing import deploys, inventory, sitemaps
from jobs.sdk import Connector, Note, StepError
from jobs.sdk.connector import Memory
from jobs.values import Fields
from repair.actions import set_up
from repair.actions.base import checked_reason

KINDS_FOR_LEADS = ("static", "wordpress", "webhook")
OPEN_TO_LEADS = (
    *("kind", *ADDRESS_KEYS, "folder", "title", "language", "index", "read_back", "idempotent"),
    *("username", "post_type", "authors"),
)


def save_site(
    actor: Actor,
    name: str,
    definition: Fields,
    *,
    reason: str,
    credential: str = "",
    forget_credential: bool = False,
    seen: Fields | None = None,
) -> bool:
    """Create or update a site, and say whether it changed. Its pipelines get a new version."""
    actor.require(Ability.MANAGE)
    reason, credential = checked_reason(reason), set_up.checked_credential(credential)
    subject, before = f"site {name}", _stored(name)
    set_up.check_as_seen(subject, before, seen)
    connector = proposed_site(actor, name, definition)
    _check_credential(connector, credential, is_new=not before)
    with transaction.atomic():
        site = Site.objects.select_for_update(no_key=True).filter(name=name).first()
        if site and not actor.applies_a_file:  # The checks above were made with no lock.
            set_up.check_as_seen(subject, site.definition, before)
        if site:
            _check_pages_stay_findable(site, connector)
        _check_folder(connector)
        site, wanted = site or Site(name=name), connector.definition
        edits = changes_between(site.definition if site.pk else {}, wanted)
        address = credentials.address_in(wanted)
        changes = edits + set_up.settle_credential(
            actor, subject, address, credential, forget=forget_credential
        )
        if edits:
            _store(actor, site, connector, reason)
        if changes:
            inventory.read_again(site)
            set_up.log_saved(Action.SITE_SAVED, actor, subject, reason, changes)
    return bool(changes)


@dataclass(frozen=True)
class Trial:
    notes: list[Note]
    fault: str = ""


def try_site(
    actor: Actor,
    name: str,
    definition: Fields,
    *,
    credential: str = "",
    forget_credential: bool = False,
    seen: Fields | None = None,
) -> Trial:
    """Call a site as it would be saved, and say what it has. Nothing changes here or there."""
    actor.require(Ability.MANAGE)
    set_up.check_as_seen(f"site {name}", _stored(name), seen)
    site, notes = connector_for(name, proposed_site(actor, name, definition).definition), []
    if (typed := set_up.checked_credential(credential)) or forget_credential:
        site.memory = _JustTyped(typed)
    try:
        for note in site.examine():
            notes.append(Note(records.safe(note.text), note.is_shortcoming))
    except StepError as error:
        return Trial(notes, records.safe(error))
    return Trial(notes)


def proposed_site(actor: Actor, name: str, definition: Fields) -> Connector:
    """Check a site's definition, and the actor's right to it."""
    check_name(name, "site")
    before, site = _stored(name), make_connector(name, definition)
    if not before:
        set_up.check_no_twin(name, "site", Site.objects.values_list("name", flat=True))
    if site.deploy and site.deploy not in COMMANDS:
        nearest = did_you_mean(site.deploy, COMMANDS)
        raise Refusal(f"The server's commands file has no command “{site.deploy}”.{nearest}")
    moved = [key for key in ADDRESS_KEYS if site.definition.get(key) != before.get(key)]
    if not actor.can(Ability.OPERATE):
        _check_is_for_a_lead(actor, site, before, moved)
    if not moved:
        return site
    rest = {key: value for key, value in definition.items() if key != "public_only"}
    return make_connector(
        name, rest if actor.can(Ability.OPERATE) else rest | {"public_only": True}
    )


def _check_is_for_a_lead(actor: Actor, site: Connector, before: Fields, moved: list[str]) -> None:
    wanted = site.definition
    if site.kind not in KINDS_FOR_LEADS or before.get("kind", site.kind) != site.kind:
        raise NotAllowed("It takes an engineer to set up that kind of site.")
    set_up.check_may_change(actor, changes_between(before, wanted), OPEN_TO_LEADS)
    if moved and wanted.get(site.credential_key):
        message = "Its credential is the server's, so only an engineer can change its address."
        raise NotAllowed(message, field=moved[0])
    folder = site.folder if wanted.get("folder") != before.get("folder") else None
    if folder and (site.deploy or not folder.is_relative_to(settings.MENDERY_HOME)):
        what = (
            "move a folder that is deployed"
            if site.deploy
            else "name a folder outside Mendery's own"
        )
        raise NotAllowed(f"It takes an engineer to {what}.", field="folder")
    for key in moved:
        set_up.check_may_name(actor, wanted[key], key)


def _stored(name: str) -> Fields:
    site = Site.objects.filter(name=name).first()
    return site.definition if site else {}


def _check_credential(site: Connector, typed: str, *, is_new: bool) -> None:
    key = site.credential_key
    if typed and not key:
        raise Refusal(f"A {site.kind} site takes no typed credential.", field="credential")
    if is_new and key and not (typed or site.definition.get(key)):
        raise Refusal(
            f"“site.{site.name}.{key}” is missing. Name a variable, or type the credential in the "
            "console.",
            field="credential",
        )


def _store(actor: Actor, site: Site, connector: Connector, reason: str) -> None:
    site.kind, site.base_url = connector.kind, connector.base_url
    site.options = connector.options.model_dump(exclude_unset=True)
    sign(site, actor, reason)
    site.save()
    Dependency.objects.get_or_create(name=site.name)
    if connector.deploy:
        Dependency.objects.get_or_create(name=deploys.dependency_of(site.name))
    sitemaps.mark_all_changed(site)
    for pipeline in site.pipelines.select_for_update(no_key=True).order_by("id"):
        add_version(pipeline, actor, reason)


class _JustTyped(Memory):
    def __init__(self, credential: str) -> None:
        self.credential = credential

    def typed_credential(self) -> str:
        return self.credential


def _check_folder(connector: Connector) -> None:
    ours = connector.folder
    for other in Site.objects.exclude(name=connector.name):
        theirs = connector_for(other.name, other.definition).folder
        if ours and theirs and (ours.is_relative_to(theirs) or theirs.is_relative_to(ours)):
            raise Refusal(f"The sites {connector.name} and {other} cannot share a folder.")


def _check_pages_stay_findable(site: Site, new: Connector) -> None:
    """Refuse a change that would lose the site's live pages.

    Our records say that these pages are live, so they must be where the site now points.
    """
    if not site.pages.exclude(live_revision=None).exists():
        return
    if site.kind != new.kind:
        raise Refusal(f"The site {site} has live pages, so its kind cannot change. Add a new site.")
    old = connector_for(site.name, site.definition)
    if new.folder and new.base_url != old.base_url:
        raise Refusal(f"The site {site} has live pages that name {old.base_url}. Add a new site.")
    if new.folder and new.folder != old.folder and not (new.folder / "sitemap.xml").exists():
        raise Refusal(f"The site {site} has live pages. Copy them to {new.folder} first.")
