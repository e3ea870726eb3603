from django.db.models import QuerySet

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.rendering import TEXT_FIELDS
from jobs.engine.locks import lock_newest_job
from jobs.engine.preview import preview
from jobs.errors import Refusal
from jobs.models import Action, Event, Job, Outcome, Page, Revision
from jobs.models.blob import DROPPED, unpack
from jobs.pipelines.gates import TEXT
from jobs.planning.plan import Plan
from jobs.policy.routing import check_may_repair
from jobs.publishing import revisions
from jobs.values import Fields, as_text
from repair.actions.base import checked_reason
from repair.actions.declaration import Reason, job_action
from repair.actions.open_work import SetAside, job_without_work
from repair.actions.overrides import with_edits
from repair.actions.repair import repair


@job_action(Ability.REPAIR, Action.ROLLED_BACK, raises_version=True)
def roll_back(
    actor: Actor,
    job: Job,
    *,
    reason: Reason,
    revision: int | None = None,
    set_aside: SetAside = False,
) -> Job:
    """Roll a job's page back to an earlier revision.

    Its fields become the page's overrides, and an ordinary job runs on them. Without a number, it
    is the last that was live with other fields than today's.
    """
    job = lock_newest_job(job.page_id)
    check_may_repair(actor, job)
    reason, wanted = checked_reason(reason), _chosen(job.page, revision)
    job = job_without_work(actor, job, reason=reason, set_aside=set_aside)
    return run_on_revision(actor, job, wanted, reason)


def run_on_revision(actor: Actor, job: Job, revision: Revision, reason: str) -> Job:
    """Make a revision's fields the overrides of an open job, and run it."""
    plan, old = Plan.load(job), revisions.fields_of(revision)
    now = plan.fields()
    definition = plan.pipeline.definition
    # A site field that the revision does not name was not sent then, which is not to be empty.
    unsent = set(definition.site_fields.values()) - set(old)
    names = (*TEXT_FIELDS, *(name for name in definition.sent_fields if name not in unsent))
    differing = (name for name in names if as_text(old.get(name)) != as_text(now.get(name)))
    # The text is pinned even where it is the same, so that no import undoes the rollback.
    values = {name: old.get(name) for name in (*TEXT, *differing)}
    # Not so a description that comes out right by itself: it must go on following the text.
    description, resets = values.pop("description"), {"description"} & {*plan.overrides}
    result = preview(with_edits(plan, values, resets))
    if as_text(result.fields.get("description")) != as_text(description):
        values["description"], resets = description, set()
    # A field that the source has spoilt since is pinned too, or it would fail its check.
    checked = _checked_for(revision)
    for problem in result.problems:
        if problem.field in checked and problem.field not in ("path", "description"):
            values.setdefault(problem.field, checked[problem.field])
    detail = {"revision": revision.number}
    Event.log(Action.ROLLED_BACK, actor, job=job, reason=reason, detail=detail)
    return repair(actor, job, values=values, resets=[*resets], reason=reason)


def _checked_for(revision: Revision) -> Fields:
    """Return the fields that passed the checks for a revision, as far as they are kept."""
    made = revision.job.attempts.filter(step="preflight", outcome=Outcome.SUCCEEDED)
    given: Fields = next((a.input for a in made if a.output["_revision"] == revision.number), {})
    return {name: value for name, value in unpack(given)[0].items() if value != DROPPED}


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
