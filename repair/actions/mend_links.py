from django.db import transaction
from django.utils import timezone

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Event, Site
from jobs.publishing import links


@transaction.atomic
def mend_inherited_links(actor: Actor, site: Site) -> str:
    """Have the scheduler mend the related links that an upgrade found dead, and say so."""
    actor.require(Ability.REPAIR)
    if not (count := links.pages_with_inherited(site).count()):
        raise Refusal("Nothing is left to ask for: such links are mended, or wait to be.")
    links.inherited(site).update(due_at=timezone.now(), error="")
    Event.log(Action.MENDING_ASKED, actor, subject=f"site {site}")
    return f"Mending the related links of {count:,} page{'s' * (count > 1)}."
