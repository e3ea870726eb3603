from django.db.models import QuerySet

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.rendering import TEXT_FIELDS
from jobs.engine.locks import lock_newest_job
from jobs.errors import Refusal
from jobs.models import Action, Event, Job, Page, Revision
from jobs.pipelines.gates import TEXT
from jobs.planning.plan import Plan
from jobs.policy.routing import check_may_repair
from jobs.publishing import revisions
from jobs.values import as_text
from repair.actions.base import checked_reason
from repair.actions.declaration import Reason, job_action
from repair.actions.repair import repair
from repair.actions.revise import revise


@job_action(Ability.REPAIR, Action.ROLLED_BACK, raises_version=True)
def roll_back(actor: Actor, job: Job, *, reason: Reason, revision: int | None = None) -> Job:
    """Roll a job's page back to an earlier revision.

    Its fields become the page's overrides, and an ordinary job runs on them. Without a number, it
    is the last that was live with other fields than today's.
    """
    job = lock_newest_job(job.page_id)
    check_may_repair(actor, job)
    reason, wanted = checked_reason(reason), _chosen(job.page, revision)
    job = job if job.is_open else revise(actor, job, reason=reason)
    old, now = revisions.fields_of(wanted), Plan.load(job).fields()
    differing = (name for name in TEXT_FIELDS if as_text(old.get(name)) != as_text(now.get(name)))
    # The text is pinned even where it is the same, since a changed source may be about to alter it.
    values = {name: old.get(name) for name in (*TEXT, *differing)}
    Event.log(Action.ROLLED_BACK, actor, job=job, reason=reason, detail={"revision": wanted.number})
    return repair(actor, job, values=values, reason=reason)


def once_live(page: Page) -> QuerySet[Revision]:
    """Return the page's revisions that were once live, newest first."""
    sent = (Action.PUBLISHED, Action.LINKS_MENDED)
    published = Event.objects.filter(job__page=page, action__in=sent)
    numbers = [detail["revision"] for detail in published.values_list("detail", flat=True)]
    return page.revisions.filter(number__in=numbers).order_by("-number")


def _chosen(page: Page, number: int | None) -> Revision:
    live = revisions.live_revision(page)
    earlier = (each for each in once_live(page) if live and each.fields != live.fields)
    if found := next((each for each in earlier if number in (None, each.number)), None):
        return found
    if number is None:
        raise Refusal("This page has never been live with other content.")
    raise Refusal(f"Revision {number} was never live, or is the same as the one that is.")
