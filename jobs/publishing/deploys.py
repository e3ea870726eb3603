"""Runs the command that takes a site's folder to where it is served, and confirms what it carried.

A write to such a site keeps its intent, with the number of the first deploy that can begin after
it. So it counts as unconfirmed everywhere until a deploy with that number or a later one succeeds.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from tempfile import TemporaryFile

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from jobs.content.rendering import hidden
from jobs.engine import holds, records
from jobs.engine.locks import lock_page
from jobs.engine.periodic import ROWS_PER_PASS, for_each
from jobs.models import Dependency, Job, Page, Scope, SiteStatus, State, Visibility, WriteIntent
from jobs.models.states import MOVING
from jobs.pipelines import commands
from jobs.pipelines.bound import connector_for
from jobs.pipelines.schema import DEPLOY
from jobs.publishing import revisions
from jobs.publishing.reconcile import Superseded
from jobs.publishing.writes import Write
from jobs.sdk import Connector, Receipt, StepError

GRACE = timedelta(seconds=10)
"""How long past its time limit a deploy keeps others away, should its process die."""


def dependency_of(site: str) -> str:
    return f"Deploy of {site}"[:60]


def undeployed() -> QuerySet[SiteStatus]:
    """Return the sites whose folder is ahead of what is served."""
    return SiteStatus.objects.filter(deploy_wanted__gt=F("deployed")).select_related("site")


def deploy_sites() -> int:
    """Deploy each site that wants it, unless the site or its deploy is on hold."""
    if not (wanted := list(undeployed())):
        return 0
    held, closed = holds.held(), holds.closed()
    due = (
        s for s in wanted if s.site.name not in held and dependency_of(s.site.name) not in closed
    )
    return for_each(due, _deploy)


def try_failed_at_once() -> None:
    names = [dependency_of(status.site.name) for status in undeployed()]
    Dependency.objects.filter(name__in=names).exclude(probe_at=None).update(probe_at=timezone.now())


def _deploy(status: SiteStatus) -> bool:
    site = connector_for(status.site.name, status.site.definition)
    command, now = commands.COMMANDS.get(site.deploy), timezone.now()
    for intent in _unwanted().filter(page__site=status.site_id).select_related("page", "job"):
        _withhold(intent, site)

    number, row = status.deploys_begun + 1, SiteStatus.objects.filter(pk=status.pk)
    until = now + timedelta(seconds=command.time_limit if command else 0) + GRACE
    is_free = Q(deploying_until=None) | Q(deploying_until__lt=now)
    if not row.filter(is_free, deploys_begun=number - 1).update(
        deploys_begun=number, deploying_until=until
    ):
        return False
    ours, name = row.filter(deploys_begun=number), dependency_of(site.name)
    try:
        if site.deploy:  # Otherwise it has just been taken out, and the folder is all there is.
            _run(site, command)
    except StepError as error:
        ours.update(deploying_until=None, deploy_error=records.safe(error))
        if status.deploy_error:  # One failure may be a file that changed while it was copied.
            holds.fail_again(name, records.safe(error))
    else:
        ours.update(
            deploying_until=None, deploy_error="", deployed=number, deployed_at=timezone.now()
        )
        holds.answer_again(name)
    return True


def _run(site: Connector, command: commands.Command | None) -> None:
    if command is None:
        raise StepError("misconfigured", f"The commands file here has no command “{site.deploy}”.")
    assert site.folder
    label = command.label or site.deploy
    with TemporaryFile() as nothing, TemporaryFile() as output, TemporaryFile() as errors:
        streams = (nothing, output, errors)
        if status := commands.run(command, label, streams, site.folder, command.time_limit):
            said = commands.last_words(status, output, errors)
            raise StepError("dependency_unavailable", f"“{label}” failed: {said.rstrip('.')}.")


def confirm_deployed() -> int:
    """Confirm the writes that a deploy has carried, and let their jobs go on."""
    carried = WriteIntent.objects.filter(deploy__lte=F("page__site__status__deployed"))
    done = for_each(list(carried.order_by("pk")[:ROWS_PER_PASS]), _confirm)
    now = timezone.now()
    waiting = Job.objects.filter(state=State.RETRY_WAIT, step=DEPLOY, failure=None, due_at__gt=now)
    over = list(
        waiting.filter(page__intent__deploy=None).values_list("pk", flat=True)[:ROWS_PER_PASS]
    )
    return done + (waiting.filter(pk__in=over).update(due_at=now) if over else 0)


@transaction.atomic
def _confirm(seen: WriteIntent) -> bool:
    page = lock_page(seen.pk)
    if not WriteIntent.objects.filter(
        page=page, revision=seen.revision_id, deploy=seen.deploy
    ).exists():
        return False
    site = connector_for(page.site.name, page.site.definition)
    write = Write.of(page, seen.revision, site, seen.job)
    holding = site.look_up(write.document)  # It is a file, so this is quick enough for a lock.
    assert holding
    if holding.revision == seen.revision.number:
        write.confirm(page, Receipt())
    else:
        write.settle(page, holding, seen.job)
    return True


def take_back(page: Page, write: Write, guard: Callable[[], None]) -> None:
    """Put the folder back as it was before a write that no deploy has confirmed.

    The intent stays, for the caller to settle by asking.
    """
    if not WriteIntent.objects.filter(page=page, revision=write.revision).update(deploy=None):
        return
    if live := revisions.live_revision(page):
        document = Write.of(page, live, write.site, live.job).document
    else:
        gone = hidden(write.document.content, Visibility.WITHDRAWN)
        document = replace(write.document, revision=0, content=gone)
    write.site.publish(document, guard)
    SiteStatus.want_deploy(page.site_id)  # One that failed half way may have carried it.


def _unwanted() -> QuerySet[WriteIntent]:
    """Return the writes whose job has been abandoned, paused or stopped since it made them."""
    unconfirmed = Q(deploy=None) | Q(deploy__gt=F("page__site__status__deployed"))
    return (
        WriteIntent.objects.filter(unconfirmed, page__lease=None, page__hide_at=None)
        .exclude(job__state__in=[*MOVING, State.COMPLETED])
        .exclude(job__state=State.PAUSED, job__scope=Scope.STEP)
        .exclude(revision__mends_links=True)
    )


def _withhold(intent: WriteIntent, site: Connector) -> None:
    """Keep a write out of the deploy that is about to begin, unless all that it does is hide."""
    page, guard = intent.page, partial(_check_unwanted, intent)
    write, live = Write.of(page, intent.revision, site, intent.job), revisions.live_revision(page)
    if live and live.fields == intent.revision.fields and not write.document.content.indexable:
        return
    try:
        take_back(page, write, guard)
        holding = site.look_up(write.document)
        assert holding
        with transaction.atomic():
            page = lock_page(page.pk)
            guard()
            write.settle(page, holding, intent.job)
    except Superseded:
        return


def _check_unwanted(intent: WriteIntent) -> None:
    if not _unwanted().filter(pk=intent.pk, created_at=intent.created_at).exists():
        raise Superseded
