"""Reads the work that is not accepted. `engine.work` has the rule, and writes it."""

from collections.abc import Iterable
from copy import copy

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from jobs.content.fields import is_internal
from jobs.models import Action, Event, Job, Override, Page, Review, State, Work
from jobs.models.blob import unpack
from jobs.models.event import Change
from jobs.values import Fields, Value, as_text

# The terms of a contract that change what is published. The others say how the work is done.
SHAPE_THE_PAGE = (
    *("link_targets", "cluster", "references"),
    *("topic", "goal", "reader", "question", "output_format"),
)


def net(changes: Iterable[Work]) -> list[Work]:
    """Merge each field's changes into one, from its first value to its last. Give them in order."""
    merged: dict[tuple[str, str], Work] = {}
    for change in changes:
        key, whole = (change.layer, change.field), copy(change)
        whole.before = merged[key].before if key in merged else change.before
        merged[key] = whole
    return list(merged.values())


def noticeable(changes: Iterable[Work]) -> list[Work]:
    """Return the net changes that a person would see: to a field of theirs, and not taken back."""
    return [
        each
        for each in sorted(net(changes), key=lambda each: each.field)  # The same on any database.
        if not is_internal(each.field) and as_text(each.old) != as_text(each.new)
    ]


def source_with(source: Fields, changes: Iterable[Work]) -> dict[str, Value]:
    fields = dict(source)
    for change in changes:
        if change.layer == Work.Layer.SOURCE and change.after:
            fields[change.field] = change.new
        elif change.layer == Work.Layer.SOURCE:
            fields.pop(change.field, None)
    return fields


def as_left_by(
    job: Job, source: Fields, overrides: dict[str, Override]
) -> tuple[dict[str, Value], dict[str, Override]]:
    """Lay a closed job's work over its page's source and overrides, to show it as it was left."""
    assert job.closed_at
    changes = net(job.work.order_by("id"))
    covered = {
        each.field
        for each in changes
        if each.field in overrides
        and (each.layer == Work.Layer.OVERRIDE or overrides[each.field].changed_at > job.closed_at)
    }
    left = {name: each for name, each in overrides.items() if name not in covered}
    for each in changes:
        if each.layer == Work.Layer.OVERRIDE and each.after:
            left[each.field] = Override(field=each.field, **each.after | {"changed_at": each.at})
    return source_with(source, changes), left


def last_imported(page: Page) -> dict[str, Value]:
    """Return the page's row as it last came in, with the values that have been set aside."""
    [source] = unpack(page.source)
    return source_with(source, page.work.set_aside()) if page.imported_digest else source


def accepted(time: str) -> Q:
    """Match the attempts or reviews of a job that completed, or that led to what it published."""
    return Q(job__state=State.COMPLETED) | Q(**{f"{time}__lte": F("job__accepted_until")})


def reviews_for(job: Job) -> QuerySet[Review]:
    """Return the page's reviews, less those of set-aside work and samples that were undone."""
    undone = Event.objects.filter(job__page=job.page_id, action=Action.SAMPLE_UNDONE)
    stands = Q(sample__isnull=True) | ~Exists(undone.filter(at__gt=OuterRef("at")))
    counting = Q(job=job.pk) | Q(job__closed_at=None) | accepted("at")
    return Review.objects.filter(counting, stands, page=job.page_id).order_by("id")


def last_accepted_job(page: Page) -> Job | None:
    counting = Q(state=State.COMPLETED) | Q(accepted_until__isnull=False)
    return page.jobs.filter(counting).order_by("id").last()


def was_ever_accepted(page: Page) -> bool:
    return page.live_revision is not None or last_accepted_job(page) is not None


def source_set_aside(page: Page) -> list[Work]:
    """Return the imported values that are set aside, and that the source has not changed since."""
    if not page.imported_digest:
        return []
    return noticeable(page.work.set_aside().filter(layer=Work.Layer.SOURCE))


def as_changes(changes: Iterable[Work]) -> list[Change]:
    """Put changes as the audit log has them."""
    visible = (each for each in changes if not is_internal(each.field) and each.old != each.new)
    return [Change(field=each.field, old=each.old, new=each.new) for each in visible]
