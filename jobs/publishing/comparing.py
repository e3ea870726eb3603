"""Compares a page that was restored from a backup with what its site holds.

The site may be ahead of the backup, so nothing on it is written over. Where the two differ, the
page goes to a person.
"""

from collections.abc import Sequence
from dataclasses import replace

from django.db import transaction
from selectolax.lexbor import LexborHTMLParser

from jobs.content import markup
from jobs.engine import records, retry
from jobs.engine.locks import lock_job, lock_page
from jobs.engine.opening import new_job, open_by_itself
from jobs.models import Page, State, Visibility
from jobs.planning.plan import Plan
from jobs.publishing import links, reservations, revisions
from jobs.publishing.writes import Write, note_theirs
from jobs.sdk import Connector, Content, Document, Holding, SiteConflict, StepError

RESTORED = "Mendery was restored from a backup"
NO_CONTENT = Content("/", "", "", "", "", "", "", "")


class CannotTell(Exception):
    """The site has no way to say what it holds."""


def compare(seen: Page, site: Connector, paths: Sequence[str], *, rebuild: bool) -> None:
    """Compare one page with the site, and stop its job if they differ.

    `paths` are where a survey of the site has found the page.
    """
    write = _last_write(seen, site)
    if write and write.revision.number > seen.revision_floor:
        return  # An engineer lifted the hold early, and it has been sent since.
    if not write and (site.has_inventory or (site.folder and not paths)):
        return  # It is not there, or else its job will meet its post before it writes.
    if rebuild and (live := revisions.live_revision(seen)):
        site.publish(Write.of(seen, live, site, live.job).document, lambda: None)
    holding = _ask(seen, site, write, paths)
    error = _difference(seen, site, holding, paths)
    visibility = _visibility(seen, site, holding) if error else seen.visibility

    with transaction.atomic():
        page = lock_page(seen.pk)
        if page.live_revision != seen.live_revision:
            return
        for path in paths:
            reservations.keep_found(page, path)
        has_arrived = (holding.revision or 0) > (page.live_revision or 0)
        if error:
            if write:
                write.drop(page)
            _note_difference(page, holding, visibility)
            _stop(page, error)
        elif write and (has_arrived or revisions.intent_of(page)):
            write.settle(page, holding, write.revision.job)


def _last_write(page: Page, site: Connector) -> Write | None:
    """Return the write that was on its way, or else the live one, or else one the backup had ready.

    A new job runs up to `publish` while the site is on hold, so there may be newer revisions.
    """
    intent = revisions.intent_of(page)
    revision = intent.revision if intent else revisions.live_revision(page)
    if revision is None and page.last_revision:
        revision = page.revisions.filter(number__lte=page.revision_floor).order_by("number").last()
    return Write.of(page, revision, site, revision.job) if revision else None


def _ask(page: Page, site: Connector, write: Write | None, paths: Sequence[str]) -> Holding:
    document = write.document if write else Document(str(page.uuid), page.key, 0, NO_CONTENT)
    holding = site.look_up(replace(document, former_paths=(*document.former_paths, *paths)))
    if holding is None:
        raise CannotTell
    if write and site.folder and not holding.complete:
        write.ask(lambda: None)  # It puts back a redirect or an image that was lost.
    return holding


def _difference(
    page: Page, site: Connector, holding: Holding, paths: Sequence[str]
) -> StepError | None:
    if holding.theirs:
        known = page.changed_there or not page.live_revision  # Its job will meet that by itself.
        return None if known else SiteConflict(site.name, holding.theirs, own=True)
    held, live = holding.revision or 0, page.live_revision or 0
    if held > live and not page.revisions.filter(number=held).exists():
        if held == 1 and page.jobs.newest().is_moving:
            return None  # Its job simply went on after the backup, as it is about to again.
        elsewhere = ", ".join(path for path in paths if path != page.path)
        what = "has a later version of the page than the backup"
        if elsewhere:
            what += f", and has it at {elsewhere}"
    elif held < live and page.is_live and not page.changed_there:
        what = "has an earlier version of the page" if held else "no longer has the page"
        if holding.altered:
            what = "has a changed copy of the page"
    else:
        return None
    return StepError("changed_since_backup", f"{site.name} {what}.", endpoint=page.url)


def _visibility(page: Page, site: Connector, holding: Holding) -> str:
    """Work out the page's visibility from what the site holds and shows.

    Then no sitemap or link names a page that has gone, moved or been unlisted.
    """
    if holding.theirs or not page.is_live:
        return page.visibility
    if not (holding.revision or holding.altered):
        return Visibility.WITHDRAWN
    shown = site.read_back(page.url, page.path)
    if shown is None:
        return page.visibility
    tree = LexborHTMLParser(shown.html)
    indexable = shown.status == 200 and not (
        markup.says_noindex(tree, shown)
        or any(markup.canonical_faults(tree, shown, page.url, page.url))
    )
    return page.visibility if indexable else Visibility.UNLISTED


def _note_difference(page: Page, holding: Holding, visibility: str) -> None:
    page.visibility, page.changed_there, page.needs_recheck = visibility, True, False
    if not page.is_live:
        page.shown_wrongly = bool(holding.revision)
    page.save(update_fields=["visibility", "changed_there", "needs_recheck", "shown_wrongly"])
    links.doubt_those_to(page)
    if holding.theirs:
        note_theirs(page, holding.theirs)


def _stop(page: Page, error: StepError) -> None:
    """Send the page to repair, on its open job or a new one.

    A blocked or proposed job is with a person already.
    """
    job = lock_job(page.jobs.newest())
    if not job.is_open:
        job = open_by_itself(new_job(page, page.pipeline, before=job), f"{RESTORED}.")
    if not job.may_run():
        return
    plan = Plan.load(job)
    step = next((each for each in plan.pipeline.steps if each.publishes), plan.pipeline.steps[-1])
    failure = records.record_found(plan, step, error, "restore")
    job.version += 1
    retry.send_to_repair(job, failure, lambda: job.fail_elsewhere(State.NEEDS_MANUAL_REPAIR))
