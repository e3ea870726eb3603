"""Stores a locked page's source and overrides. Callers go through `engine.work`."""

from collections.abc import Sequence

from django.utils import timezone
from simple_history.utils import bulk_create_with_history

from jobs.accounts.actors import Actor
from jobs.models import Override, Page, Work, sets
from jobs.models.blob import pack, unpack
from jobs.models.history import sign
from jobs.models.override import override_of, overrides_of
from jobs.pipelines.bound import current
from jobs.pipelines.contract_columns import terms_in
from jobs.planning.disagreements import Comparison, Seen, differ, mark_of
from jobs.planning.work import source_with
from jobs.values import Fields, digest

OVERRIDE_COLUMNS = ("value", "replaced", "source_digest", "author", "reason", "seen", "theirs")


def columns_of(override: Override | None) -> Fields | None:
    """Return an override as JSON, from which `write_override` can make it again."""
    if override is None:
        return None
    columns = {name: getattr(override, name) for name in OVERRIDE_COLUMNS}
    return columns | {"changed_at": override.changed_at.isoformat()}


def write_source(page: Page, source: Fields, imported_digest: str = "") -> None:
    """Replace the source. What was last imported stays the same, unless its digest is given."""
    imported = imported_digest or page.imported_digest or page.source_digest
    [page.source], page.source_digest = pack(source), digest(source)
    page.imported_digest = "" if imported == page.source_digest else imported
    page.terms = terms_in(source, current(page.pipeline).definition)[0]
    sets.change(page, ["source", "source_digest", "imported_digest", "terms"])
    compare_overrides(page, source)


def compare_overrides(page: Page, source: Fields | None = None) -> None:
    """Work out anew which of the page's overrides are in dispute with its source."""
    if not (overrides := overrides_of(page.pk)):
        return
    comparison = _comparison(page, overrides, source)
    for override in overrides:
        if override.seen is None:
            override.seen = _seen_when_made(page, override, comparison)
        _note_standing(override, comparison)
        sets.change(override, ["seen", "theirs", "is_disputed"])


def keep_override(page: Page, override: Override) -> None:
    """End a disagreement in the override's favour, until the source has yet another value."""
    seen = _comparison(page, [override]).seen_now(override, override.seen)
    page.overrides.filter(pk=override.pk).update(seen=seen, theirs=None, is_disputed=False)


def dispute_again(page: Page, field: str, seen: Seen) -> None:
    """Have an override that was put back remember only what it did before."""
    page.overrides.filter(field=field).update(seen=seen)
    compare_overrides(page)


def _comparison(page: Page, overrides: list[Override], source: Fields | None = None) -> Comparison:
    source = unpack(page.source)[0] if source is None else source
    return Comparison(current(page.pipeline).definition, source, overrides)


def _note_standing(override: Override, comparison: Comparison) -> None:
    override.theirs = comparison.theirs(override)
    override.is_disputed = differ(override, override.theirs)


def _seen_when_made(page: Page, override: Override, comparison: Comparison) -> Seen:
    """Work out what an override from release 0.1 had seen, from the value that it replaced."""
    name, seen = override.field, comparison.seen_now(override)
    is_older = override.source_digest != page.source_digest and override.replaced is not None
    is_as_imported = name in comparison.source and name not in comparison.definition.templates
    return {name: [mark_of(override.replaced)]} if is_older and is_as_imported else seen


def write_override(
    page: Page, field: str, columns: Fields | None, actor: Actor, reason: str
) -> Override | None:
    """Store an override, or with no columns drop it. Its history names this actor and reason."""
    override = override_of(page.pk, field) or Override(page=page, field=field)
    sign(override, actor, reason)
    if columns is None:
        if override.pk:
            override.delete()
            compare_overrides(page)  # Another may have been hiding the same change.
        return None
    vars(override).update({"seen": None, "theirs": None, "is_disputed": False, **columns})
    if override.seen is None:
        override.seen = _comparison(page, []).seen_now(override)
    else:
        _note_standing(override, _comparison(page, list(page.overrides.all())))
    if override.pk:
        override.save()
    else:
        override.changed_at = timezone.now()
        sets.later(_create_with_history, Override, override, page.pk)
    if made_at := columns.get("changed_at"):  # It is being put back, and keeps its own time.
        page.overrides.filter(field=field).update(changed_at=made_at)
    return override


def _create_with_history(model: type[Override], overrides: list[Override]) -> None:
    bulk_create_with_history(overrides, model)


def write(page: Page, changes: Sequence[Work], actor: Actor, reason: str) -> None:
    """Give each of these fields its value `after`."""
    for change in changes:
        if change.layer == Work.Layer.OVERRIDE:
            write_override(page, change.field, change.after, actor, reason)
    if any(change.layer == Work.Layer.SOURCE for change in changes):
        write_source(page, source_with(unpack(page.source)[0], changes))
