from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Event, Job, Site
from jobs.publishing import schedule


@transaction.atomic
def recheck_site(actor: Actor, site: Site) -> int:
    """Have its live pages and public posts rechecked now. Returns how many there are."""
    actor.require(Ability.REPAIR)
    Event.log(Action.RECHECK_ASKED, actor, subject=f"site {site}")
    return schedule.make_due(site)


@transaction.atomic
def recheck_page(actor: Actor, job: Job) -> Job:
    """Have the job's page rechecked now."""
    actor.require(Ability.REPAIR)
    if not schedule.make_due(job.page.site, job.page):
        raise Refusal("This page is not live.")
    Event.log(Action.RECHECK_ASKED, actor, job=job)
    return job
