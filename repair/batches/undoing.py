"""Undoes a batch on one page: its edit or its hiding and, if asked, what it published."""

from dataclasses import dataclass
from typing import Self

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.accounts.actors import Actor
from jobs.engine.locks import lock_job
from jobs.engine.opening import job_to_be
from jobs.engine.preview import preview
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import (
    Action,
    Batch,
    BatchState,
    Event,
    Job,
    Page,
    Result,
    Revision,
    State,
    Visibility,
)
from jobs.pipelines.gates import TEXT
from jobs.planning.plan import Plan
from jobs.planning.work import reviews_for
from jobs.publishing import revisions
from jobs.publishing.writes import asked_visibility
from jobs.values import as_text
from repair.actions.hide import restore, unlist, withdraw
from repair.actions.open_work import job_without_work, whose_work
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.actions.roll_back import run_on_revision
from repair.actions.undo import as_undone, undo

CHANGE_A_RUN = (Action.EDITED, Action.RERUN)
HIDE = (Action.UNLISTED, Action.WITHDRAWN)
NOTHING_LEFT = "Nothing of that batch is left to undo on this page."
ONLY_RENDERED = "That batch changed only its links or its rendering, which no rollback brings back."


def edits_of(batch_id: int) -> QuerySet[Event]:
    return Event.objects.filter(batch=batch_id, action=Action.EDITED)


def acts_of(batch_id: int) -> QuerySet[Event]:
    """Return the events that every undo of the batch reverses."""
    approvals = Event.objects.filter(batch=batch_id, action=Action.APPROVED)
    return edits_of(batch_id) | approvals | _hidings_of(batch_id)


def _hidings_of(batch_id: int) -> QuerySet[Event]:
    """Return the events by which a batch hid pages, unless that was to take back another's work."""
    return Event.objects.filter(batch=batch_id, action__in=HIDE).exclude(batch__action="undo")


def publications_of(batch_id: int) -> QuerySet[Event]:
    """Return the events by which the jobs that a batch had acted on then published their pages."""
    acted = Event.objects.filter(
        Q(to_state=State.QUEUED) | Q(action__in=CHANGE_A_RUN), batch=batch_id
    )
    before = acted.filter(job=OuterRef("job"), pk__lt=OuterRef("pk"))
    return Event.objects.filter(
        Exists(before), job__in=acted.values("job"), action=Action.PUBLISHED
    )


def undos_of(batch_id: int) -> QuerySet[Batch]:
    """Return the batches that have undone this one, or are at it."""
    undos = Batch.objects.filter(action="undo", arguments__batch=batch_id).exclude(started_at=None)
    return undos.exclude(state=BatchState.CANCELLED).order_by("id")


def left_by_undos(batch_id: int) -> int:
    """Count the pages that the last undo had to skip, and that another could reach."""
    last = undos_of(batch_id).last()
    if last is None or last.ended_at is None:
        return 0
    return (
        last.items.filter(result=Result.SKIPPED)
        .exclude(why__in=[NOTHING_LEFT, ONLY_RENDERED])
        .count()
    )


def can_be_undone(batch: Batch) -> bool:
    """Say whether an undo has anything left to do: acts to reverse, or pages to take back."""
    undos = list(undos_of(batch.pk))
    if left_by_undos(batch.pk):
        return True
    if any(each.arguments.get("take_back") for each in undos):
        return False
    return publications_of(batch.pk).exists() or (not undos and acts_of(batch.pk).exists())


@dataclass(frozen=True)
class Published:
    """What a batch published on a page, where readers still get that."""

    earlier: Revision | None
    """What they got before. None if the batch brought the page out."""
    was_unlisted: bool = False

    @classmethod
    def on(cls, page: Page, batch_id: int) -> Self | None:
        first = publications_of(batch_id).filter(job__page=page).order_by("id").first()
        live = revisions.live_revision(page)
        if first is None or live is None or not page.is_live:
            return None
        if not _read_alike(revisions.numbered(page, first.detail["revision"]), live):
            return None
        restored = Event.objects.filter(batch=batch_id, action=Action.RESTORED, job__page=page)
        if event := restored.first():
            was_unlisted = event.changes[0]["old"] == Visibility.UNLISTED
            return None if asked_visibility(page) and was_unlisted else cls(None, was_unlisted)
        told = Event.objects.filter(job__page=page, action=Action.PUBLISHED, pk__lt=first.pk)
        before = told.order_by("id").last()
        earlier = revisions.numbered(page, before.detail["revision"]) if before else None
        return None if earlier and _read_alike(earlier, live) else cls(earlier)


def undo_on(
    actor: Actor, job: Job, batch_id: int, *, take_back: bool, by_a_run: bool, reason: str
) -> Job:
    """Undo the batch on the page of its locked, newest job."""
    if hiding := _hidings_of(batch_id).filter(job__page=job.page).first():
        return _undo_hiding(actor, job, hiding, reason)
    published = Published.on(job.page, batch_id) if take_back else None
    edit = _edit_to_undo(job.page, batch_id)
    if _undo_approvals(actor, job, batch_id, reason) and not published:
        return job
    if not (edit or published):
        sent = publications_of(batch_id).filter(job__page=job.page)
        is_live = take_back and sent.filter(detail__revision=job.page.live_revision).exists()
        raise Refusal(ONLY_RENDERED if is_live else NOTHING_LEFT)

    is_shared = _has_others_work(job, batch_id)
    if published and published.earlier:
        if is_shared or not job.is_open:
            job = job_without_work(actor, job, reason=reason, set_aside=False)
        if edit:
            job = undo(actor, job, event=edit.pk, reason=reason)
            if by_a_run:
                return repair(actor, job, reason=reason)
        return run_on_revision(actor, lock_job(job), published.earlier, reason)

    if published:
        job = (unlist if published.was_unlisted else withdraw)(actor, job, reason=reason)
    if edit is None:
        return job
    stays = is_shared or job.state == State.PAUSED
    job = job if job.is_open else revise(actor, job, reason=reason)
    job = undo(actor, job, event=edit.pk, reason=reason)
    return (
        job
        if stays or (job.is_moving and not job.failure_id)
        else repair(actor, job, reason=reason)
    )


def _undo_hiding(actor: Actor, job: Job, hiding: Event, reason: str) -> Job:
    """Restore the page, unless that would also reverse what someone else has decided."""
    decisions = Event.objects.filter(job__page=job.page, action__in=[*HIDE, Action.RESTORED])
    was = hiding.changes[0]["old"]
    if was == Visibility.WITHDRAWN or not asked_visibility(job.page):
        raise Refusal(NOTHING_LEFT)
    if later := decisions.filter(pk__gt=hiding.pk, action__in=HIDE).order_by("id").last():
        raise Refusal(f"The page has been {later.action} since.")
    earlier = [each.action for each in decisions.filter(pk__lt=hiding.pk).order_by("id")]
    # A restore may have been abandoned, and an unlisting may not have reached the site.
    if Action.UNLISTED in (earlier if was == Visibility.UNLISTED else earlier[-1:]):
        raise Refusal("The page was unlisted before. Restore it, and unlist it again.")
    return restore(actor, job, reason=reason)


def _edit_to_undo(page: Page, batch_id: int) -> Event | None:
    edit = edits_of(batch_id).filter(job__page=page).first()
    undone = Event.objects.filter(batch__in=undos_of(batch_id), action=Action.EDITED)
    return None if edit and undone.filter(job__page=page).exists() else edit


def a_run_takes_it_back(actor: Actor, job: Job, batch_id: int) -> bool:
    """Say whether undoing the edit and running the job would give readers the earlier text.

    Besides its edit, a batch may have sent a new template's text.
    """
    published, edit = Published.on(job.page, batch_id), _edit_to_undo(job.page, batch_id)
    if not (edit and published and (earlier := published.earlier)):
        return False
    try:
        plan = as_undone(actor, Plan.load(job_to_be(job.page, job.pipeline)), edit)
    except Refusal:
        return False  # The undo itself says why.
    result, live = preview(plan), revisions.live_revision(job.page)
    assert live
    versions = (revisions.fields_of(earlier), revisions.fields_of(live), result.fields)
    texts = ([as_text(fields.get(name)) for fields in versions] for name in TEXT)
    return result.passes and not any(old != now == then for old, now, then in texts)


def _undo_approvals(actor: Actor, job: Job, batch_id: int, reason: str) -> bool:
    """Void what a review by sample gave the page, and say whether anything was left of that."""
    if not reviews_for(job).filter(sample__batch=batch_id).exists():
        return False
    with recorded(job, Action.SAMPLE_UNDONE, actor, reason=reason):
        job.version += 1
        if job.waits_to_publish:
            job.go_on()
    return True


def what_is_left(page: Page, batch_id: int, *, withdrawing: bool) -> str:
    """Say what readers get of the batch's work, once the undo's job has stopped or would."""
    if _hidings_of(batch_id).filter(job__page=page).exists():
        return ""
    published = Published.on(page, batch_id)
    if not page.is_live and page.live_revision:
        return "The page is withdrawn. Restore it once it is right."
    if published is None and not _edit_is_still_live(page, batch_id):
        return ""
    if withdrawing and published and published.was_unlisted:
        return "The page is being unlisted again."
    if page.hide_at or (withdrawing and published and published.earlier is None):
        return "The page is being withdrawn. Restore it once it is right."
    return f"What batch {batch_id} published stays live until this job has replaced it."


def _edit_is_still_live(page: Page, batch_id: int) -> bool:
    """Say whether readers still get the batch's edit, in a page that has changed since."""
    of_page = Event.objects.filter(job__page=page)
    edit = edits_of(batch_id).filter(job__page=page).first()
    published = of_page.filter(action=Action.PUBLISHED).order_by("id").last()
    if not (edit and published and page.is_live and edit.pk < published.pk):
        return False
    undone = of_page.filter(batch__in=undos_of(batch_id), action=Action.EDITED).first()
    return undone is None or bool(published.pk < undone.pk and undone.job and undone.job.is_open)


def _has_others_work(job: Job, batch_id: int) -> bool:
    """Say whether running the job would send work that neither the batch nor its undos sent."""
    ours = (
        job.events.filter(Q(batch=batch_id) | Q(batch__in=undos_of(batch_id))).order_by("id").last()
    )
    edited_since = job.events.filter(action=Action.EDITED, pk__gt=ours.pk) if ours else None
    return bool(whose_work(job)) and (edited_since is None or edited_since.exists())


def _read_alike(one: Revision, other: Revision) -> bool:
    return (one.fields, one.content["path"]) == (other.fields, other.content["path"])
