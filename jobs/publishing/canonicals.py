"""Keeps each canonical on a site of ours on a live, indexable page that is its own canonical.

A redirect is held to less: it must not lead to a page that has been withdrawn.
"""

from functools import partial

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from jobs.engine.locks import lock_page
from jobs.engine.opening import new_job, open_by_itself
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.engine.replanning import requeue
from jobs.models import Failure, Job, Page, Reservation, Site, State, Visibility
from jobs.models.page import LIVE
from jobs.planning import unsent
from jobs.publishing import reservations, targets
from jobs.sdk import Content, Problem, StepError


def check(page: Page, content: Content) -> None:
    if content.redirect_to and not content.withdrawn:
        _check_redirect(content.redirect_to)
    if content.withdrawn or content.canonical == content.url:
        return
    pointing = Page.objects.filter(canonical=page.url, visibility__in=LIVE).exclude(pk=page.pk)
    if page.url and (other := pointing.first()):
        message = f"“{other.title}” names this page as its canonical, so this would make a chain."
        raise StepError.of([Problem("invalid_canonical", message, "canonical", page=other.pk)])
    sites = [site for site in Site.objects.all() if _is_on(site, content.canonical)]
    if not sites or (content.canonical != page.url and targets.at_urls([content.canonical])):
        return

    site = max(sites, key=lambda each: each.pk == page.site_id)
    path = targets.path_on(site.base_url, content.canonical)
    target = Page.objects.filter(url=content.canonical).first() or targets.holder_of(site.pk, path)
    problem = Problem(
        "invalid_canonical", _fault(page, target), "canonical", page=target.pk if target else None
    )
    error = StepError.of([problem])
    if site.pk == page.site_id and not (target and better_target(target)):
        error.awaited_path = path
    raise error


def _check_redirect(url: str) -> None:
    if target := _withdrawn().filter(url=url).first():
        message = f"It redirects to “{target.title}”, which is withdrawn."
        error = StepError.of([Problem("invalid_field", message, "redirect_to", page=target.pk)])
        error.awaited_path = target.path
        raise error


def _withdrawn() -> QuerySet[Page]:
    """Return the withdrawn pages at whose address there is no other."""
    other = Page.objects.filter(url=OuterRef("url"), visibility__in=LIVE)
    return Page.objects.filter(~Exists(other), visibility=Visibility.WITHDRAWN)


def better_target(target: Page) -> str:
    """Return where a chain or a redirect ends, if a page may point there."""
    url = target.canonical or target.url
    return url if targets.at_urls([url]) else ""


def requeue_those_awaiting() -> int:
    """Requeue the jobs that stopped on a canonical, or a parent, that has since gone live."""
    live = reservations.held().filter(
        site=OuterRef("page__site"),
        key=OuterRef("failure__awaited_path"),
        status=Reservation.Status.LIVE,
        page__modified_at__gt=OuterRef("failure__attempt__started_at"),
    )
    failures = Failure.objects.filter(awaited_path__isnull=False)
    stuck = Job.objects.in_repair().filter(failure__in=failures)
    jobs = list(stuck.filter(Exists(live), unsent.has_none()).order_by("id")[:ROWS_PER_PASS])
    return for_each(jobs, partial(requeue, reason="The page that it was waiting for is live."))


def reopen_broken_canonicals() -> int:
    """Open jobs on live pages whose canonical has since moved, been unlisted or been withdrawn."""
    broken = _settled().filter(
        ~Exists(Page.objects.filter(url=OuterRef("canonical"), visibility="published")),
        ~Exists(targets.public_posts().filter(url=OuterRef("canonical"))),
        canonical__isnull=False,
    )
    ours = (
        broken.filter(canonical__istartswith=f"{site.base_url}/") for site in Site.objects.all()
    )
    reason = "The page that it names as its canonical has moved, or is no longer indexable."
    found = [page for pages in ours for page in pages[:ROWS_PER_PASS]]
    return for_each(found, partial(_reopen, reason=reason))


def reopen_broken_redirects() -> int:
    """Open jobs on live pages that redirect to one which has since been withdrawn."""
    leads_nowhere = Exists(_withdrawn().filter(url=OuterRef("redirect_to")))
    broken = _settled().filter(leads_nowhere, redirect_to__gt="")[:ROWS_PER_PASS]
    reason = "The page that it redirects to has been withdrawn."
    return for_each(list(broken), partial(_reopen, reason=reason))


def _settled() -> QuerySet[Page]:
    done = Job.objects.newest_of_their_pages().filter(page=OuterRef("pk"), state=State.COMPLETED)
    return Page.objects.filter(Exists(done), visibility__in=LIVE, hide_at=None, changed_there=False)


@transaction.atomic
def _reopen(seen: Page, reason: str) -> bool:
    page = lock_page(seen.pk)
    last = page.jobs.newest()
    if last.state != State.COMPLETED or page.live_revision != seen.live_revision:
        return False
    open_by_itself(new_job(page, page.pipeline, before=last), reason)
    return True


def _is_on(site: Site, url: str) -> bool:
    return url.lower().startswith(f"{site.base_url}/".lower())


def _fault(page: Page, target: Page | None) -> str:
    if target is None:
        return "The canonical URL names no page of the site."
    name = f"The canonical URL names “{target.title}”, which"
    if target == page:
        return "The canonical URL is another address of this very page. Empty it."
    if not target.is_live:
        return f"{name} is not live."
    if target.canonical == page.url and page.url:
        return f"{name} names this page in turn."
    if target.canonical:
        return f"{name} names another page as its own canonical."
    return f"{name} has moved." if better_target(target) else f"{name} is not indexable."
