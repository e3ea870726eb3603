"""Undoes a batch on one page: its edit, hiding or restore and, if asked, what it published."""

from dataclasses import dataclass
from typing import Self

from django.db.models import Q

from jobs.accounts.actors import Actor
from jobs.engine.locks import lock_job
from jobs.engine.opening import job_to_be
from jobs.engine.preview import preview
from jobs.engine.transitions import recorded
from jobs.errors import Refusal
from jobs.models import Action, Batch, Event, Job, Page, Result, Revision, State, Visibility
from jobs.pipelines.bound import current
from jobs.pipelines.gates import TEXT
from jobs.planning.plan import Plan
from jobs.planning.work import reviews_for
from jobs.publishing import revisions
from jobs.publishing.writes import asked_visibility
from jobs.values import as_text
from repair.actions.hide import HIDE, decisions_on, is_being_restored, restore, unlist, withdraw
from repair.actions.open_work import job_without_work, whose_work
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.revise import revise
from repair.actions.roll_back import run_on_revision
from repair.actions.undo import as_undone, undo
from repair.batches.effects import (
    acts_of,
    edits_of,
    first_publication,
    hidings_of,
    is_about_to_publish,
    restores_of,
    to_take_back,
    undos_of,
)

NOTHING_LEFT = "Nothing of that batch is left to undo on this page."
CHANGED_SINCE = "The page stays live as it is, since it has been published with other changes."
CALLED_OFF = "Its restore is called off."
PAUSED = "Its job is paused before it publishes the page."
ONLY_RENDERED = "That batch changed only its links or its rendering, which no rollback brings back."


def left_by_undos(batch_id: int) -> int:
    """Count the pages that the last undo had to skip, and that another could reach."""
    last = undos_of(batch_id).last()
    if last is None or last.ended_at is None:
        return 0
    return (
        last.items.filter(result=Result.SKIPPED)
        .exclude(why__in=[NOTHING_LEFT, CHANGED_SINCE, ONLY_RENDERED])
        .count()
    )


def can_be_undone(batch: Batch) -> bool:
    """Say whether an undo has anything left to do: acts to reverse, or pages to take back."""
    undos = list(undos_of(batch.pk))
    if left_by_undos(batch.pk):
        return True
    if any(each.arguments.get("take_back") for each in undos):
        return False
    return to_take_back(batch.pk).exists() or (not undos and acts_of(batch.pk).exists())


@dataclass(frozen=True)
class Published:
    """What a batch published on a page, where readers still get that."""

    earlier: Revision | None
    """What they got before. None if the batch brought the page out."""

    @classmethod
    def on(cls, page: Page, batch_id: int) -> Self | None:
        first = first_publication(batch_id, page)
        live = revisions.live_revision(page)
        if first is None or live is None or not page.is_live:
            return None
        if not _is_still_read(page, first):
            return None
        told = Event.objects.filter(job__page=page, action=Action.PUBLISHED, pk__lt=first.pk)
        before = told.order_by("id").last()
        earlier = revisions.numbered(page, before.detail["revision"]) if before else None
        return None if earlier and _read_alike(earlier, live) else cls(earlier)


def undo_on(
    actor: Actor, job: Job, batch_id: int, *, take_back: bool, by_a_run: bool, reason: str
) -> Job:
    """Undo the batch on the page of its locked, newest job."""
    if hiding := hidings_of(batch_id).filter(job__page=job.page).first():
        return _undo_hiding(actor, job, hiding, reason)
    published = Published.on(job.page, batch_id) if take_back else None
    edit = _edit_to_undo(job.page, batch_id)
    if restored := restores_of(batch_id).filter(job__page=job.page).first():
        job = _undo_restore(actor, job, restored, reason)
    has_acted = _undo_approvals(actor, job, batch_id, reason) or (restored and not edit)
    if has_acted and not published:
        return job
    if not (edit or published):
        if not take_back:
            raise Refusal(NOTHING_LEFT)
        return _hold_back(actor, job, batch_id, reason)
    return _undo_text(actor, job, batch_id, edit, published, by_a_run=by_a_run, reason=reason)


def _undo_text(
    actor: Actor,
    job: Job,
    batch_id: int,
    edit: Event | None,
    published: Published | None,
    *,
    by_a_run: bool,
    reason: str,
) -> Job:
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
        job = withdraw(actor, job, reason=reason)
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


def _hold_back(actor: Actor, job: Job, batch_id: int, reason: str) -> Job:
    """Pause the job if it is about to publish for the batch, or else say why the page is left."""
    if not is_about_to_publish(batch_id, job.page):
        raise Refusal(_why_it_stays(job.page, batch_id))
    if job.state == State.RUNNING:  # A pause would not stop a write that is under way.
        raise Refusal("Its job is running. Undo the batch again once that has ended.")
    return pause(actor, job, reason=reason)


def _why_it_stays(page: Page, batch_id: int) -> str:
    sent = first_publication(batch_id, page)
    taken_back = Event.objects.filter(batch__in=undos_of(batch_id), job__page=page)
    if sent is None or not page.is_live or taken_back.exists():
        return NOTHING_LEFT
    return ONLY_RENDERED if _is_still_read(page, sent) else CHANGED_SINCE


def _decided_since(page: Page, event: Event) -> list[str]:
    """Return how the page was hidden or restored after this event, but for what has been undone."""
    standing: list[Event] = []
    for each in decisions_on(page).filter(pk__gt=event.pk).select_related("batch"):
        undone = each.batch.arguments.get("batch") if each.batch else None
        if undone and standing and standing[-1].batch_id == undone:
            standing.pop()
        else:
            standing.append(each)
    return [each.action for each in standing]


def _undo_hiding(actor: Actor, job: Job, hiding: Event, reason: str) -> Job:
    """Restore the page as it was, unless that would reverse what someone else has decided."""
    was = hiding.changes[0]["old"]
    if was == Visibility.WITHDRAWN or not (asked := asked_visibility(job.page)):
        raise Refusal(NOTHING_LEFT)
    if later := [action for action in _decided_since(job.page, hiding) if action in HIDE]:
        raise Refusal(f"The page has been {later[-1]} since.")
    earlier = [each.action for each in decisions_on(job.page).filter(pk__lt=hiding.pk)]
    # A restore may have been abandoned, and an unlisting may not have reached the site.
    unlisted = Action.UNLISTED in (earlier if was == Visibility.UNLISTED else earlier[-1:])
    if unlisted and asked == Visibility.UNLISTED:
        raise Refusal(NOTHING_LEFT)
    return restore(actor, job, reason=reason, unlisted=unlisted)


def _undo_restore(actor: Actor, job: Job, restored: Event, reason: str) -> Job:
    """Hide the page as it was, or call its restore off if that is still on its way."""
    page, was = job.page, restored.changes[0]["old"]
    is_hidden = asked_visibility(page) in (was, Visibility.WITHDRAWN)
    if is_hidden or not (page.is_live or is_being_restored(job)):
        raise Refusal(NOTHING_LEFT)
    if later := _decided_since(page, restored):
        raise Refusal(f"The page has been {later[-1]} since.")
    sent = Event.objects.filter(job__page=page, action=Action.PUBLISHED, pk__gt=restored.pk)
    if (first := sent.order_by("id").first()) and not _is_still_read(page, first):
        raise Refusal(CHANGED_SINCE)
    return (unlist if was == Visibility.UNLISTED else withdraw)(actor, job, reason=reason)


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
    if hidings_of(batch_id).filter(job__page=page).exists():
        return of_lost_links(page)
    restored = restores_of(batch_id).filter(job__page=page).first()
    if restored and (job := restored.job):
        return CALLED_OFF if is_being_restored(job) or job.state == State.ABANDONED else ""
    if withdrawing and is_about_to_publish(batch_id, page):
        return PAUSED
    published = Published.on(page, batch_id)
    if not page.is_live and page.live_revision:
        return "The page is withdrawn. Restore it once it is right."
    if published is None and not _edit_is_still_live(page, batch_id):
        return ""
    if page.hide_at or (withdrawing and published and published.earlier is None):
        return "The page is being withdrawn. Restore it once it is right."
    return f"What batch {batch_id} published stays live until this job has replaced it."


def of_lost_links(page: Page) -> str:
    """Say how a page that is restored gets back the related links that led to it."""
    has_links = current(page.pipeline).definition.links.related
    return "Other pages link to it again only after “Refresh the links”." if has_links else ""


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


def _is_still_read(page: Page, publication: Event) -> bool:
    live = revisions.live_revision(page)
    sent = revisions.numbered(page, publication.detail["revision"])
    return live is not None and _read_alike(sent, live)


def _read_alike(one: Revision, other: Revision) -> bool:
    return (one.fields, one.content["path"]) == (other.fields, other.content["path"])
