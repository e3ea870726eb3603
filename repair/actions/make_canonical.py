from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.engine.locks import lock_job
from jobs.errors import Refusal
from jobs.models import Action, Job, Page
from jobs.pipelines.bound import current
from jobs.planning.plan import Plan
from jobs.policy.routing import check_may_repair
from jobs.publishing import targets
from jobs.publishing.free_paths import free_path
from jobs.values import as_text
from repair.actions.declaration import Reason, Version, job_action
from repair.actions.repair import repair


def original_of(job: Job) -> Page | None:
    """Return the page that this job's duplicates, if it may be named as the canonical one."""
    problems = job.failure.problems if job.failure and job.in_repair else []
    ids = [problem["page"] for problem in problems if problem["code"] == "duplicate_content"]
    can_say_so = ids and not current(job.pipeline).why_not_unlist
    return targets.indexable().filter(pk__in=ids).first() if can_say_so else None


@job_action(Ability.REPAIR, Action.EDITED, raises_version=True)
def make_canonical(actor: Actor, job: Job, *, reason: Reason, version: Version = None) -> Job:
    """Publish a duplicate unlisted, naming the original. If need be, it gets a free URL."""
    job = lock_job(job)
    check_may_repair(actor, job)
    original = original_of(job)
    if original is None:
        raise Refusal("This job has not stopped as the duplicate of a live page.")
    values, path = {"canonical": original.url}, as_text(Plan.load(job).fields().get("path"))
    holder = targets.holder_of(job.page.site_id, path)
    if holder and holder != job.page:
        values["path"] = free_path(job.page, path, holder)
    return repair(actor, job, values=values, reason=reason, version=version)
