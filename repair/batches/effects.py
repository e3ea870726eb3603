"""Reads from the audit log what a batch has done to its pages."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.models import Action, Batch, BatchState, Event, Job, Page, State
from jobs.models.states import IN_REPAIR, MOVING
from repair.actions.hide import HIDE

CHANGE_A_RUN = (Action.EDITED, Action.RERUN)


def edits_of(batch_id: int) -> QuerySet[Event]:
    return Event.objects.filter(batch=batch_id, action=Action.EDITED)


def acts_of(batch_id: int) -> QuerySet[Event]:
    """Return the events that every undo of the batch reverses."""
    approvals = Event.objects.filter(batch=batch_id, action=Action.APPROVED)
    return edits_of(batch_id) | approvals | hidings_of(batch_id) | restores_of(batch_id)


def hidings_of(batch_id: int) -> QuerySet[Event]:
    """Return the events by which a batch hid pages, unless that was to take back another's work."""
    return Event.objects.filter(batch=batch_id, action__in=HIDE).exclude(batch__action="undo")


def restores_of(batch_id: int) -> QuerySet[Event]:
    return Event.objects.filter(batch=batch_id, action=Action.RESTORED)


def _runs_of(batch_id: int) -> QuerySet[Event]:
    """Return the events by which a batch started or changed runs, but for those of a restore."""
    acted = Q(to_state=State.QUEUED) | Q(action__in=CHANGE_A_RUN)
    restored = restores_of(batch_id).filter(job=OuterRef("job"))
    return Event.objects.filter(acted, ~Exists(restored), batch=batch_id)


def _publications_of(batch_id: int) -> QuerySet[Event]:
    """Return the events by which the jobs that a batch had acted on then published their pages."""
    before = _runs_of(batch_id).filter(job=OuterRef("job"), pk__lt=OuterRef("pk"))
    return Event.objects.filter(Exists(before), action=Action.PUBLISHED)


def first_publication(batch_id: int, page: Page) -> Event | None:
    return _publications_of(batch_id).filter(job__page=page).order_by("id").first()


def _about_to_publish(batch_id: int) -> Q:
    """Match the jobs that a batch only set going, and that are still on their way to the site.

    One that is in repair counts if it was not before, since the next import could send it on.
    """
    runs = _runs_of(batch_id).filter(job=OuterRef("pk"))
    set_free = Exists(runs.filter(from_state=State.PAUSED))
    return Q(
        Q(state__in=[*MOVING, State.AWAITING_REVIEW]) | Q(set_free, state__in=IN_REPAIR),
        Exists(runs),
        ~Exists(acts_of(batch_id).filter(job=OuterRef("pk"))),
        ~Exists(_publications_of(batch_id).filter(job=OuterRef("pk"))),
    )


def is_about_to_publish(batch_id: int, page: Page) -> bool:
    return page.jobs.filter(_about_to_publish(batch_id)).exists()


def to_take_back(batch_id: int) -> QuerySet[Page]:
    """Return the pages that a batch has published, or is about to."""
    published = Exists(_publications_of(batch_id).filter(job=OuterRef("pk")))
    ran = Job.objects.filter(pk__in=_runs_of(batch_id).values("job"))
    jobs = ran.filter(published | _about_to_publish(batch_id))
    return Page.objects.filter(pk__in=jobs.values("page"))


def undos_of(batch_id: int) -> QuerySet[Batch]:
    """Return the batches that have undone this one, or are at it."""
    undos = Batch.objects.filter(action="undo", arguments__batch=batch_id).exclude(started_at=None)
    return undos.exclude(state=BatchState.CANCELLED).order_by("id")
