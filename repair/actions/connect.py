from django.db import transaction

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Pipeline, Site
from repair.actions.reporting.access import check_takes_reports
from repair.actions.save_pipeline import store_pipeline
from repair.actions.save_site import save_site
from repair.actions.tokens import issue_token

REASON = "Set up for a Celery app."


@transaction.atomic
def connect(actor: Actor, name: str, days: int | None = None) -> str:
    """Return a new token for a pipeline that runs elsewhere. Create the pipeline if need be."""
    actor.require(Ability.OPERATE)
    if not Pipeline.objects.filter(name=name).exists():
        if Site.objects.taking_pages().filter(name=name).exists():
            raise Refusal(f"{name} is a site that takes pages. Choose another name.")
        if not Site.objects.filter(name=name).exists():
            save_site(actor, name, {"kind": "external"}, reason=REASON)
        store_pipeline(actor, name, {"site": name}, REASON)
    check_takes_reports(Pipeline.objects.get(name=name))
    return issue_token(actor, None, name, days)
