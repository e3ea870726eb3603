"""Records which page holds a path or a text. Call these with the page locked."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Self

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from jobs.content.paths import path_key
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.engine.preview import Claims
from jobs.engine.replanning import requeue
from jobs.models import Failure, Job, Page, Reservation, Revision, sets
from jobs.models.blob import unpack
from jobs.planning import unsent
from jobs.publishing.revisions import intent_of

Kind, Status = Reservation.Kind, Reservation.Status

# A job may lose a path just before its release and be parked just after. The row outlasts that.
REMEMBERED_FOR = timedelta(minutes=10)


def held() -> QuerySet[Reservation]:
    return Reservation.objects.filter(released_at=None)


@dataclass(frozen=True)
class ReservationRequest:
    """All that a page wants for itself alone."""

    path: str
    text_key: str = ""
    aliases: Sequence[str] = ()

    @classmethod
    def of(cls, revision: Revision) -> Self:
        [content] = unpack({name: revision.content[name] for name in ("path", "aliases")})
        return cls(content["path"], revision.text_key, content["aliases"])

    @property
    def paths(self) -> dict[str, str]:
        return {path_key(path): path for path in (self.path, *self.aliases)}

    @property
    def keys(self) -> list[str]:
        return [key for key in (self.text_key, *self.paths) if key]


def reserve(page: Page, request: ReservationRequest) -> list[Reservation]:
    """Reserve all or nothing, and return the reservations of other pages that stand in the way."""
    while not reserve_all([(page, request)]):
        if blockers := in_the_way(page, request):
            return blockers
    return []


def reserve_all(requests: Sequence[tuple[Page, ReservationRequest]]) -> set[int]:
    """Give each page in turn all that it asks for or nothing, and return those that got it."""
    for page, request in requests:
        release(page, keep=request.keys)
    keys = [key for _, request in requests for key in request.keys]
    taken = held().filter(site__in={page.site_id for page, _ in requests}, key__in=keys)
    while True:
        holders = {(s, key): page for s, key, page in taken.values_list("site", "key", "page")}
        granted, new = set[int](), dict[tuple[int, str], Reservation]()
        for page, request in requests:
            wanted, paths = [(page.site_id, key) for key in request.keys], request.paths
            if all(holders.get(each, page.pk) == page.pk for each in wanted):
                granted.add(page.pk)
                for each in {*wanted} - holders.keys():
                    holders[each], new[each] = page.pk, _new(page, each[1], paths.get(each[1], ""))
        # If another page has taken one since we looked, the next look finds it.
        with suppress(IntegrityError), transaction.atomic():
            # Sorted, because two that take the same keys in different orders deadlock.
            Reservation.objects.bulk_create(new[each] for each in sorted(new))
            return granted


def in_the_way(
    page: Page, request: ReservationRequest, claims: Claims | None = None
) -> list[Reservation]:
    """Return the reservations of other pages that stand in the way. It writes only to `claims`."""
    keys = request.keys
    claimed = {} if claims is None else {key: each for key in keys if (each := claims.get(key))}
    blockers = _of_others(page, keys, claimed | _holders(page, keys))
    if claims is not None and not blockers:
        claims.update({key: _new(page, key, request.paths.get(key, "")) for key in keys})
    return blockers


def _holders(page: Page, keys: list[str]) -> dict[str, Reservation]:
    found = held().filter(site=page.site_id, key__in=keys)
    return {each.key: each for each in found}


def held_by(page_id: int) -> list[Reservation]:
    return sets.of_page(page_id, Reservation, _held_by)


def _held_by(pages: Collection[int]) -> QuerySet[Reservation]:
    return held().filter(page__in=pages)


def _of_others(page: Page, keys: list[str], found: dict[str, Reservation]) -> list[Reservation]:
    return [found[key] for key in keys if key in found and found[key].page_id != page.pk]


def let_go(given_up: Iterable[Reservation]) -> None:
    """Release these reservations.

    A path that was promised goes straight to its page, so that no third can slip in.
    """
    for each in given_up:
        each.released_at = timezone.now()
        sets.change(each, ["released_at"])
        if each.promised_to and _is_waited_for(each):
            _new(each.promised_to, each.key, each.path).save()


def _is_waited_for(promised: Reservation) -> bool:
    """Say whether the page that it was promised to still waits for it.

    That page may have been given another path, or abandoned, since the promise.
    """
    jobs = Job.objects.open().filter(page=promised.promised_to_id or 0)
    return jobs.filter(failure__reservation_id=promised.pk).exists()


def _new(page: Page, key: str, path: str) -> Reservation:
    kind = Kind.PATH if path else Kind.TEXT
    return Reservation(site_id=page.site_id, page=page, kind=kind, key=key, path=path)


def release(page: Page, keep: Collection[str] = ()) -> None:
    """Give up what never went live, unless a write that may have arrived still needs it."""
    spare = [r for r in held_by(page.pk) if r.status == Status.RESERVED and r.key not in keep]
    if spare and (intent := intent_of(page)):
        spare = [
            each for each in spare if each.key not in ReservationRequest.of(intent.revision).keys
        ]
    let_go(spare)


def go_live(page: Page, request: ReservationRequest) -> None:
    """Make the page's reservations live, and its former path a redirect.

    Call it while the page still has its former path and URL.
    """
    path = request.path
    keys = ReservationRequest(path, request.text_key).keys
    for each in held_by(page.pk):
        if page.path and each.status == Status.LIVE and each.key not in keys:
            if each.kind == Kind.TEXT or _is_waited_for(each):
                let_go([each])
                continue
            each.status, each.url = Status.REDIRECTING, page.url
            sets.change(each, ["status", "url"])
        if each.key in request.keys:
            _respell(each, request.paths.get(each.key, ""), page)
            each.status = Status.LIVE if each.key in keys else Status.REDIRECTING
            sets.change(each, ["status"])


def _respell(reservation: Reservation, path: str, page: Page) -> None:
    """Note that a path has changed in its case alone, which leaves its key as it was.

    Most servers take the old spelling for another address, so that must redirect too.
    """
    if reservation.path != path:
        known = reservation.addresses if reservation.status != Status.RESERVED else {}
        if reservation.status == Status.LIVE:
            known[reservation.path] = page.url
        reservation.path, reservation.url, reservation.spellings = path, known.pop(path, ""), known
        sets.change(reservation, ["path", "url", "spellings"])


def old_addresses(own: Iterable[Reservation], path: str) -> dict[str, str]:
    """Return the paths that are to lead to a page at `path`, each with its URL if that is known."""
    used = (each for each in own if each.status != Status.RESERVED)
    return {old: url for each in used for old, url in each.addresses.items() if old != path}


def keep_for_good(page: Page, path: str) -> None:
    """Keep a reserved path for this page for good.

    The site cannot say whether it has the page at this path, so no other page may have it.
    """
    reserved = held().filter(page=page, key=path_key(path), status=Status.RESERVED)
    reserved.update(status=Status.REDIRECTING)


def keep_found(page: Page, path: str) -> None:
    """Keep a path where the site has the page, so its next write redirects or removes that."""
    key = path_key(path)
    found = _holders(page, [key]).get(key) or _new(page, key, path)
    if found.page_id == page.pk:
        if found.status == Status.RESERVED and (not found.pk or found.path != path):
            found.status = Status.REDIRECTING
        if path not in found.addresses:
            found.spellings[path] = ""
        found.save()


def requeue_those_waiting() -> int:
    """Requeue the jobs that stopped on a reservation that has since been released."""
    released = Reservation.objects.filter(released_at__isnull=False)
    failures = Failure.objects.filter(reservation_id__in=released.values("id"))
    waiting = Job.objects.in_repair().filter(unsent.has_none(), failure__in=failures)
    jobs = list(waiting.order_by("-priority", "id")[:ROWS_PER_PASS])
    forgotten = released.filter(released_at__lt=timezone.now() - REMEMBERED_FOR)
    if not jobs and forgotten.exists():
        forgotten.delete()
    return for_each(jobs, partial(requeue, reason="The page that stood in its way has let go."))
