"""Which page holds a path or a text. Call these with the page locked."""

from collections.abc import Collection, Iterable
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import Case, QuerySet, Value, When
from django.utils import timezone

from jobs.content.paths import path_key
from jobs.engine.locks import lock_job
from jobs.engine.moves import recorded
from jobs.engine.passes import ROWS_PER_PASS, for_each
from jobs.models import Action, Job, Page, Reservation, WriteIntent

Kind, Status = Reservation.Kind, Reservation.Status

# A job may lose a path just before its release and be parked just after. The row outlasts that.
REMEMBERED_FOR = timedelta(minutes=10)


def held() -> QuerySet[Reservation]:
    return Reservation.objects.filter(released_at=None)


def keys_of(path: str, text_key: str) -> list[str]:
    return [key for key in (text_key, path_key(path)) if key]


def reserve(page: Page, path: str, text_key: str) -> list[Reservation]:
    """Take both or neither, and return the reservations of other pages that stand in the way."""
    keys = keys_of(path, text_key)
    release(page, keep=keys)
    while True:
        existing = _holders(page, keys)
        if blockers := _of_others(page, keys, existing):
            return blockers
        try:
            with transaction.atomic():
                Reservation.objects.bulk_create(
                    _new(page, key, "" if key == text_key else path)
                    for key in keys
                    if key not in existing
                )
        except IntegrityError:
            continue  # Another page took one since we looked; the next look finds it.
        return []


def in_the_way(page: Page, path: str, text_key: str) -> list[Reservation]:
    """What `reserve` would return, with no lock and no write."""
    keys = keys_of(path, text_key)
    return _of_others(page, keys, _holders(page, keys))


def _holders(page: Page, keys: list[str]) -> dict[str, Reservation]:
    return {each.key: each for each in held().filter(site=page.site_id, key__in=keys)}


def _of_others(page: Page, keys: list[str], found: dict[str, Reservation]) -> list[Reservation]:
    return [found[key] for key in keys if key in found and found[key].page_id != page.pk]


def let_go(given_up: Iterable[Reservation]) -> None:
    """A path that was promised goes straight to its page, so that no third can slip in."""
    for each in given_up:
        each.released_at = timezone.now()
        each.save(update_fields=["released_at"])
        if each.promised_to and _is_waited_for(each):
            _new(each.promised_to, each.key, each.path).save()


def _is_waited_for(promised: Reservation) -> bool:
    """Its page may have been given another path, or abandoned, since the promise."""
    jobs = Job.objects.filter(page=promised.promised_to_id or 0, closed_at=None)
    return jobs.filter(failure__reservation_id=promised.pk).exists()


def _new(page: Page, key: str, path: str) -> Reservation:
    kind = Kind.PATH if path else Kind.TEXT
    return Reservation(site_id=page.site_id, page=page, kind=kind, key=key, path=path)


def release(page: Page, keep: Collection[str] = ()) -> None:
    """Give up what never went live, unless a write that may have arrived still needs it."""
    spare = held().filter(page=page, status=Status.RESERVED).exclude(key__in=keep)
    if not spare.exists():
        return
    if intent := WriteIntent.objects.filter(page=page).select_related("revision").first():
        spare = spare.exclude(key__in=keys_of(intent.path, intent.revision.text_key))
    let_go(spare)


def go_live(page: Page, path: str, text_key: str) -> None:
    keys, own = keys_of(path, text_key), held().filter(page=page)
    if page.live_revision is not None:
        former = own.filter(status=Status.LIVE).exclude(key__in=keys)
        let_go([r for r in former if r.kind == Kind.TEXT or _is_waited_for(r)])
        former.update(status=Status.REDIRECTING)
    # The path may have changed in its case alone, which leaves the key as it was.
    spelling = Case(When(kind=Kind.PATH, then=Value(path)), default=Value(""))
    own.filter(key__in=keys).update(status=Status.LIVE, path=spelling)


def keep_for_good(page: Page, path: str) -> None:
    """The site cannot say whether it has the page at this path, so no other page may have it."""
    reserved = held().filter(page=page, key=path_key(path), status=Status.RESERVED)
    reserved.update(status=Status.REDIRECTING)


def requeue_those_waiting() -> int:
    """The pass that gives jobs another go at what was released."""
    released = Reservation.objects.filter(released_at__isnull=False)
    waiting = Job.objects.filter(
        stuck_at__isnull=False, failure__reservation_id__in=released.values("id")
    )
    jobs = list(waiting.order_by("-priority", "id")[:ROWS_PER_PASS])
    forgotten = released.filter(released_at__lt=timezone.now() - REMEMBERED_FOR)
    if not jobs and forgotten.exists():
        forgotten.delete()
    return for_each(jobs, _requeue)


@transaction.atomic
def _requeue(seen: Job) -> bool:
    job = lock_job(seen)
    if not job.in_repair or job.failure_id != seen.failure_id:
        return False
    with recorded(job, Action.REQUEUED, reason="The page that stood in its way has let go."):
        job.rerun()
    return True
