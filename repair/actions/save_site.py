from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal, did_you_mean
from jobs.models import Action, Dependency, Event, Site
from jobs.models.event import changes_between
from jobs.models.history import sign
from jobs.pipelines.bound import connector_for
from jobs.pipelines.commands import COMMANDS
from jobs.pipelines.validation import check_name, make_connector
from jobs.pipelines.versions import add_version
from jobs.publishing import deploys, inventory, sitemaps
from jobs.sdk import Connector
from jobs.values import Fields
from repair.actions.base import checked_reason


@transaction.atomic
def save_site(actor: Actor, name: str, definition: Fields, *, reason: str) -> bool:
    """Create or update a site, and say whether it changed. Its pipelines get a new version."""
    actor.require(Ability.OPERATE)
    return store_site(actor, name, definition, reason)


def store_site(actor: Actor, name: str, definition: Fields, reason: str) -> bool:
    """Save a site, and say whether it changed.

    It is for actions that have checked the actor's right to this change, in their transaction.
    """
    reason = checked_reason(reason)
    check_name(name, "site")
    connector = make_connector(name, definition)
    _check_folder(connector)
    if connector.deploy and connector.deploy not in COMMANDS:
        nearest = did_you_mean(connector.deploy, COMMANDS)
        raise Refusal(f"The server's commands file has no command “{connector.deploy}”.{nearest}")

    site = Site.objects.select_for_update(no_key=True).filter(name=name).first() or Site(name=name)
    before = site.definition if site.pk else {}
    if site.pk:
        _check_pages_stay_findable(site, connector)
    site.kind, site.base_url = connector.kind, connector.base_url
    site.options = connector.options.model_dump(exclude_unset=True)
    changes = changes_between(before, site.definition)
    if not changes:
        return False
    sign(site, actor, reason)
    site.save()
    Dependency.objects.get_or_create(name=name)
    if connector.deploy:
        Dependency.objects.get_or_create(name=deploys.dependency_of(name))
    inventory.read_again(site)
    sitemaps.mark_all_changed(site)
    Event.log(Action.SITE_SAVED, actor, subject=f"site {name}", reason=reason, changes=changes)
    for pipeline in site.pipelines.select_for_update(no_key=True).order_by("id"):
        add_version(pipeline, actor, reason)
    return True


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
