from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Action, Event, Job, Site
from jobs.publishing import schedule
from repair.actions.declaration import job_action


@transaction.atomic
def recheck_site(actor: Actor, site: Site) -> int:
    """Have a site's live pages and public posts rechecked now. Return how many there are."""
    actor.require(Ability.REPAIR)
    Event.log(Action.RECHECK_ASKED, actor, subject=f"site {site}")
    return schedule.make_due(site)


@job_action(Ability.REPAIR, Action.RECHECK_ASKED, name="recheck", route="recheck")
def recheck_page(actor: Actor, job: Job) -> Job:
    """Have the job's page rechecked now."""
    if not schedule.make_due(job.page.site, job.page):
        raise Refusal("This page is not live.")
    Event.log(Action.RECHECK_ASKED, actor, job=job)
    return job
