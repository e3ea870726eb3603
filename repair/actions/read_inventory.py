from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Event, Site
from jobs.pipelines.bound import connector_for
from jobs.publishing import inventory


@transaction.atomic
def read_inventory(actor: Actor, site: Site) -> None:
    """Have the scheduler read what the site holds now, rather than at its daily turn."""
    actor.require(Ability.REPAIR)
    if not connector_for(site.name, site.definition).has_inventory:
        raise Refusal(f"A {site.kind} site has no inventory.")
    inventory.read_again(site)
    Event.log(Action.INVENTORY_ASKED, actor, subject=f"site {site}")
