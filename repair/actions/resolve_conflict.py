"""The choices when a write would go over someone else's work on the site."""

from dataclasses import dataclass
from enum import StrEnum

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.paths import path_key
from jobs.engine.locks import lock_job
from jobs.errors import Refusal
from jobs.models import Action, Event, Job, Visibility
from jobs.models.blob import unpack
from jobs.planning.plan import Plan
from jobs.policy.routing import check_may_edit
from jobs.publishing.adoption import TEXTS, changes_of, check_is_free, take_as_live
from jobs.sdk import Post, PostStatus
from jobs.values import as_text
from repair.actions.abandon import abandon
from repair.actions.base import REASON_LENGTH, changing, checked_reason
from repair.actions.declaration import Reason, Version, job_action
from repair.actions.hide import clear_visibility, record_visibility
from repair.actions.repair import repair


class Choice(StrEnum):
    KEEP = "keep"
    OVERWRITE = "overwrite"
    ADOPT = "adopt"


@dataclass(frozen=True)
class RemoteConflict:
    post: Post
    own: bool
    """It is this page's post, and not one that has the path which this page wants."""

    @classmethod
    def of(cls, job: Job) -> "RemoteConflict | None":
        attached = unpack(job.failure.attachments)[0] if job.failure and job.in_repair else {}
        post = attached.get("post")
        return cls(Post(**post), attached["own"]) if isinstance(post, dict) else None

    def choices_for(self, job: Job) -> list[Choice]:
        """Return the choices for this job.

        A page that has a post of its own cannot take over a second.
        """
        if not self.own and job.page.remote_id not in ("", self.post.remote_id):
            return [Choice.KEEP]
        if self.post.status == PostStatus.PUBLIC:
            return [Choice.KEEP, Choice.OVERWRITE, Choice.ADOPT]
        return [Choice.KEEP, Choice.OVERWRITE]


@job_action(Ability.REPAIR, Action.OVERWRITE_CHOSEN, raises_version=True, name="resolve")
def resolve_conflict(
    actor: Actor, job: Job, *, choice: Choice, reason: Reason, version: Version = None
) -> Job:
    """Keep, overwrite or adopt the post that is in a job's way. Keeping it closes the job."""
    with changing(job, actor, version) as job:
        reason, conflict = checked_reason(reason), RemoteConflict.of(job)
        if conflict is None:
            raise Refusal("This job has not stopped on someone else's post.")
        if choice not in (offered := conflict.choices_for(job)):
            raise Refusal(f"Here the choices are: {', '.join(offered)}.", field="choice")
        check_may_edit(actor, job, [] if choice == Choice.KEEP else ["title", "body"])
        if choice != Choice.KEEP:
            check_is_free(job.page, conflict.post)
        if (
            choice != Choice.OVERWRITE
            and conflict.own
            and conflict.post.status == PostStatus.PUBLIC
        ):
            clear_visibility(actor, job.page, reason)  # They have put it back, and that stands.
    ways = {Choice.KEEP: _keep, Choice.OVERWRITE: _overwrite, Choice.ADOPT: _adopt}
    return ways[Choice(choice)](actor, job, conflict, reason)


def _keep(actor: Actor, job: Job, conflict: RemoteConflict, reason: str) -> Job:
    """Keep the site's version, and abandon the job.

    An edit still stops the page's next write. A page that they took down stays down.
    """
    if conflict.own and job.page.visibility == Visibility.WITHDRAWN:
        record_visibility(actor, job.page, Visibility.WITHDRAWN, reason)
    return abandon(actor, job, reason=f"Kept the site's version. {reason}"[:REASON_LENGTH])


def _overwrite(actor: Actor, job: Job, conflict: RemoteConflict, reason: str) -> Job:
    """Consent to overwrite the post, and re-run the job.

    That covers only the version that was shown. If it has changed again, the job stops again.
    """
    page, post = job.page, conflict.post
    own = post.remote_id == page.remote_id
    page.consent = {
        "job": job.pk,
        "id": "" if post.status == PostStatus.DELETED else post.remote_id,
        "stamp": post.stamp,
        "path": "" if own else path_key(post.path),
    }
    page.save(update_fields=["consent"])
    Event.log(Action.OVERWRITE_CHOSEN, actor, job=job, reason=reason, detail={"url": post.url})
    return repair(actor, job, reason=reason)


def _adopt(actor: Actor, job: Job, conflict: RemoteConflict, reason: str) -> Job:
    post, plan = conflict.post, Plan.load(job)
    now, changes = plan.fields(), changes_of(post, plan.pipeline.definition)
    theirs = {n: v for n, v in changes.items() if n in TEXTS or as_text(v) != as_text(now.get(n))}
    if any(value != now.get(name) for name, value in theirs.items()):
        repair(actor, job, values=theirs, rerun=None, reason=reason)
    job = lock_job(job)
    if override := job.page.overrides.filter(field="path").exclude(value=post.path).first():
        repair(actor, job, resets=[override.field], rerun=None, reason=reason)
        job = lock_job(job)
    take_as_live(Plan.load(job), post)
    Event.log(Action.ADOPTED, actor, job=job, reason=reason, detail={"url": post.url})
    return repair(actor, job, reason=reason)
