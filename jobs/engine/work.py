"""The one rule for a page's values: work belongs to its job until that has published or completed.

A page's source and overrides are its accepted values with its open job's *pending* work on top.
Each pending change has a `Work` row that holds the value before it. Accepting the work deletes the
rows. Setting it aside puts those values back and keeps the rows, for a person to pick up. So a new
job, whatever opens it, starts from the accepted values.

Call all of these with the page locked.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from operator import attrgetter

from django.db.models import F, QuerySet
from django.utils import timezone

from jobs.accounts.actors import SYSTEM, Actor
from jobs.content import details
from jobs.content.fields import FAULT, FILE_LINKS, IMAGES, PLACE, VISIBILITY, is_internal
from jobs.content.publicity import publicity_of
from jobs.engine import page_values
from jobs.models import Action, Event, Job, Override, Page, State, Work, WriteIntent, sets
from jobs.models.blob import unpack
from jobs.models.event import Change
from jobs.models.override import override_of, overrides_of
from jobs.pipelines.bound import current
from jobs.planning.disagreements import gives_way
from jobs.planning.plan import Plan
from jobs.planning.work import (
    SHAPE_THE_PAGE,
    as_changes,
    last_accepted_job,
    last_imported,
    net,
    noticeable,
    source_with,
    was_ever_accepted,
)
from jobs.values import Fields, digest

Layer = Work.Layer
DESCRIBE_THE_TEXT = {IMAGES, FILE_LINKS}
THE_TEXT = {"body", *details.NAMES["image"]}


# Adding work.


def set_override(
    job: Job, field: str, columns: Fields | None, actor: Actor, reason: str
) -> Override | None:
    """Store or drop an override, as the job's pending work."""
    before = page_values.columns_of(override_of(job.page_id, field))
    override = page_values.write_override(job.page, field, columns, actor, reason)
    after = page_values.columns_of(override)
    if before or after:
        _note(job, [Work(layer=Layer.OVERRIDE, field=field, before=before, after=after)], actor)
    return override


def set_accepted_override(
    page: Page, field: str, columns: Fields | None, actor: Actor, reason: str
) -> None:
    """Store or drop an override that counts at once, whatever becomes of an open job."""
    page.work.pending().filter(layer=Layer.OVERRIDE, field=field).delete()
    page_values.write_override(page, field, columns, actor, reason)


def take_row(page: Page, row: Fields) -> list[Work]:
    """Apply what a row changes from the last import, and return that for `note_source`.

    A value that was set aside stays so, unless the row has another.
    """
    [source], changed = unpack(page.source), changed_by(page, row)
    for each in _source_aside(page):
        if each.field in changed:
            each.state = Work.State.OUTDATED
            sets.change(each, ["state"])
    return _change_source(
        page, source, row, [n for n in {**source, **row} if n in changed], digest(row)
    )


def changed_by(page: Page, row: Fields) -> set[str]:
    """Return the fields of its source that the page would take from this row."""
    imported = last_imported(page)
    changed = {name for name in {**imported, **row} if _held(imported, name) != _held(row, name)}
    if THE_TEXT & changed:
        changed |= DESCRIBE_THE_TEXT
    elif any(each.field in THE_TEXT for each in noticeable(_source_aside(page))):
        changed -= DESCRIBE_THE_TEXT
    # A mark that was set aside still covers the row's later changes, which it holds back too.
    marks = publicity_of(row, current(page.pipeline).definition.data_fields)
    return changed | {FAULT, marks.begins_by, *(mark.field for mark in marks.marks)}


def _source_aside(page: Page) -> list[Work]:
    own = sets.of_page(page.pk, Work, _unaccepted)
    return [
        each for each in own if (each.state, each.layer) == (Work.State.SET_ASIDE, Layer.SOURCE)
    ]


def note_source(job: Job, changes: Sequence[Work], actor: Actor) -> None:
    """Make what `take_row` has applied the pending work of the page's open job."""
    _note(job, changes, actor)


def retire_overrides(job: Job, actor: Actor, reason: str) -> None:
    """Drop the overrides that give way to what was just imported, as part of the same work."""
    definition = current(job.pipeline).definition
    for override in sorted(overrides_of(job.page_id), key=attrgetter("field")):
        if override.theirs is not None and gives_way(override, override.theirs, definition):
            set_override(job, override.field, None, actor, reason)
            change = Change(field=override.field, old=override.value, new=override.theirs)
            why = f"The source {'wins in' if override.is_disputed else 'now agrees on'} that field."
            Event.log(Action.OVERRIDE_RETIRED, actor, job=job, reason=why, changes=[change])


def pick_up_source(job: Job, changes: Sequence[Work], actor: Actor) -> list[Work]:
    """Apply source values that were set aside, as this job's pending work."""
    [source], given = unpack(job.page.source), {c.field: c.new for c in changes if c.after}
    made = _change_source(job.page, source, given, [change.field for change in changes])
    _note(job, made, actor)
    return made


def _change_source(
    page: Page, source: Fields, given: Fields, names: Sequence[str], imported_digest: str = ""
) -> list[Work]:
    changes = [
        Work(layer=Layer.SOURCE, field=name, before=_held(source, name), after=_held(given, name))
        for name in names
        if _held(source, name) != _held(given, name)
    ]
    page_values.write_source(page, source_with(source, changes), imported_digest)
    return changes


def _note(job: Job, changes: Sequence[Work], actor: Actor) -> None:
    for change in changes:
        change.page, change.job, change.author = job.page, job, actor.name
    sets.add(*changes)
    if changes and not job.page.has_work:
        job.page.has_work = True
        sets.change(job.page, ["has_work"])


def _held(fields: Fields, name: str) -> Fields | None:
    return {"value": fields[name]} if name in fields else None


# What a job has pending.


def pending_in(job: Job) -> list[Work]:
    """Return an open job's changes, in order. Some have no row until it closes."""
    return [*_first_source(job), *job.work.pending(), *_drafts(job), *_terms(job)]


def _first_source(job: Job) -> Iterator[Work]:
    """Yield the values that made a page, until they are accepted. An import notes none."""
    page, pipeline = job.page, current(job.pipeline)
    is_first = not page.jobs.filter(pk__lt=job.pk).exists()
    if not is_first or page.live_revision or pipeline.site.runs_elsewhere:
        return
    first = source_with(unpack(page.source)[0], _undoing(job.work.pending()))
    created = job.events.order_by("id").first()
    for name, value in first.items():
        if name not in (pipeline.definition.key, "_file"):  # These say which page it is.
            author = created.actor if created else SYSTEM.name
            yield Work(
                layer=Layer.SOURCE,
                field=name,
                after={"value": value},
                author=author,
                at=job.created_at,
            )


def _drafts(job: Job) -> Iterator[Work]:
    """Yield what a model has written in this job since it last published."""
    if not any(step.declared.needless_with for step in current(job.pipeline).steps):
        return
    plan, since = Plan.load(job), _last_published(job) or job.created_at
    for step in plan.pipeline.steps:
        attempt = plan.latest.get(step.name)
        if step.declared.needless_with and attempt and attempt.job_id == job.pk:
            author = (attempt.usage or {}).get("model", "a model")
            for name, value in plan.outputs.get(step.name, {}).items():
                if attempt.started_at >= since and not is_internal(name):
                    yield Work(
                        layer=Layer.DRAFT,
                        field=name,
                        after={"value": value},
                        author=author,
                        at=attempt.started_at,
                    )


def _terms(job: Job) -> Iterator[Work]:
    """Yield the terms that shape the page, where people have changed them in this job."""
    accepted, since = last_accepted_job(job.page), _last_published(job) or job.created_at
    edits = job.events.filter(action=Action.CONTRACT_CHANGED, at__gte=since).order_by("id")
    for edit in edits if accepted or job.page.live_revision else ():
        for change in edit.changes:
            if change["field"] in SHAPE_THE_PAGE:
                before, after = ({"value": change[side]} for side in ("old", "new"))
                yield Work(
                    layer=Layer.CONTRACT,
                    field=change["field"],
                    before=before,
                    after=after,
                    author=edit.actor,
                    at=edit.at,
                )


def _sent(job: Job) -> dict[int, datetime]:
    """Return the revisions that the job has tried to publish, and when it last began to."""
    tries = job.attempts.filter(step="publish").order_by("id").values_list("input", "started_at")
    return {given["_revision"]: at for given, at in tries if "_revision" in given}


def _last_published(job: Job) -> datetime | None:
    """Return when the job began to send the last of its revisions that the site confirmed."""
    sent, told = _sent(job), Event.objects.filter(job__page=job.page_id, action=Action.PUBLISHED)
    confirmed = {detail["revision"] for detail in told.values_list("detail", flat=True)}
    return max((at for revision, at in sent.items() if revision in confirmed), default=None)


# Accepting it.


def mark_sent(job: Job, revision: int, only: Collection[str] | None = None) -> None:
    """Note that the job's pending work, or that on some fields, is in this revision."""
    for change in _pending(job) if job.page.has_work else ():
        if only is None or change.field in only:
            change.sent_in = [*change.sent_in, revision]
            sets.change(change, ["sent_in"])


def _pending(job: Job) -> list[Work]:
    own = (each for each in sets.of_page(job.page_id, Work, _unaccepted) if each.job_id == job.pk)
    return [each for each in own if each.state == Work.State.PENDING]


def _unaccepted(pages: Collection[int]) -> QuerySet[Work]:
    return Work.objects.filter(page__in=pages).exclude(state=Work.State.PICKED_UP).order_by("id")


def accept_sent(page: Page, revision: int) -> None:
    """Accept the work in a revision that the site has confirmed.

    A write can arrive after its job was abandoned. Readers have that work, so it counts after all.
    Only a restore does not, since the page can be hidden again.
    """
    if not page.has_work:
        return
    unaccepted = sets.of_page(page.pk, Work, _unaccepted)
    sent = [change for change in unaccepted if revision in change.sent_in]
    late = [c for c in sent if c.state != Work.State.PENDING and c.field != VISIBILITY]
    for change in sent:
        sets.remove(Work, change.pk, page.pk)
    if late:
        _accept_late(page, late)
    if sent:
        _end_move(page)


def accept_sent_in(job: Job, run: int) -> None:
    """Accept the work that another system has taken for this run."""
    sent = [change.pk for change in job.work.pending() if run in change.sent_in]
    job.work.filter(pk__in=sent).delete()


def _accept_late(page: Page, changes: Sequence[Work]) -> None:
    """Put changes that had been set aside among the accepted values, beneath any pending work."""
    for change in net(changes):
        later = page.work.pending().filter(layer=change.layer, field=change.field).first()
        if later is None:
            page_values.write(page, [change], SYSTEM, "It had reached the site.")
        elif change.after or later.after:
            later.before = change.after
            later.save(update_fields=["before"])
        else:
            later.delete()
    for job in page.jobs.filter(pk__in=[change.job_id for change in changes]):
        page.jobs.filter(pk=job.pk).update(accepted_until=_last_published(job))
    if not page.jobs.open().update(version=F("version") + 1, planned_under=None):
        _retitle(page)


def _end_move(page: Page) -> None:
    """Forget where an undone move sent the page, once it is there."""
    is_moving = page.is_live and override_of(page.pk, PLACE)
    if is_moving and not page.work.pending().filter(field=PLACE).exists():
        page_values.write_override(page, PLACE, None, SYSTEM, "The page has moved back.")


def _retitle(page: Page) -> None:
    if page.live_revision:
        page.title = page.title_from({"title": page.live_title})
        page.save(update_fields=["title"])


def close(job: Job, actor: Actor, reason: str, *, ran_to_its_end: bool) -> list[Change]:
    """Accept or set aside the work of a job that is closing, and return what was put back."""
    page = job.page
    if job.state == State.ABANDONED:
        return _set_aside(job, pending_in(job), actor, reason)
    if not page.has_work:
        return []
    # Such a job was closed from outside, so what it never sent was never checked.
    unsent = [] if ran_to_its_end else list(job.work.pending().filter(sent_in=[]))
    put_back = _set_aside(job, unsent, actor, reason) if unsent else []
    for change in _pending(job):
        sets.remove(Work, change.pk, page.pk)
    _end_move(page)
    page.has_work = False
    sets.change(page, ["has_work"])
    return put_back


# Setting it aside.


def _set_aside(job: Job, changes: Sequence[Work], actor: Actor, reason: str) -> list[Change]:
    page, sent = job.page, _sent(job)
    job.accepted_until = _last_published(job) if sent else None
    # All are stored afresh, so that their ids give their order.
    job.work.filter(pk__in=[change.pk for change in changes if change.pk]).delete()
    for change in changes:
        if change.pk is None:
            change.sent_in = [revision for revision, at in sent.items() if change.at <= at]
        change.pk, change.page, change.job, change.state = None, page, job, Work.State.SET_ASIDE
    Work.objects.bulk_create(changes)
    page_values.write(page, _undoing(changes), actor, f"Set aside. {reason}")
    _retitle(page)

    for restore in (change for change in net(changes) if change.field == VISIBILITY):
        # The restore called off the hiding, or a write of its own may yet undo that.
        if page.visibility != restore.old or WriteIntent.objects.filter(page=page).exists():
            page.hide_at = timezone.now()
    page.has_work = page.has_work or bool(changes)
    page.save(update_fields=["hide_at", "has_work"])
    stored = [each for each in changes if each.layer in (Layer.SOURCE, Layer.OVERRIDE)]
    return as_changes(_undoing(stored)) if was_ever_accepted(page) else []


def _undoing(changes: Iterable[Work]) -> list[Work]:
    return [
        Work(layer=each.layer, field=each.field, before=each.after, after=each.before)
        for each in net(changes)
    ]
