"""Stores a locked page's source and overrides. Callers go through `engine.work`."""

from collections.abc import Sequence

from jobs.accounts.actors import Actor
from jobs.models import Override, Page, Work
from jobs.models.blob import pack, unpack
from jobs.models.history import sign
from jobs.pipelines.bound import current
from jobs.pipelines.contract_columns import terms_in
from jobs.planning.work import source_with
from jobs.values import Fields, digest

OVERRIDE_COLUMNS = ("value", "replaced", "source_digest", "author", "reason")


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
    page.save(update_fields=["source", "source_digest", "imported_digest", "terms"])


def write_override(
    page: Page, field: str, columns: Fields | None, actor: Actor, reason: str
) -> Override | None:
    """Store an override, or with no columns drop it. Its history names this actor and reason."""
    override = page.overrides.filter(field=field).first() or Override(page=page, field=field)
    sign(override, actor, reason)
    if columns is None:
        if override.pk:
            override.delete()
        return None
    vars(override).update(columns)
    override.save()
    if made_at := columns.get("changed_at"):  # It is being put back, and keeps its own time.
        page.overrides.filter(field=field).update(changed_at=made_at)
    return override


def write(page: Page, changes: Sequence[Work], actor: Actor, reason: str) -> None:
    """Give each of these fields its value `after`."""
    for change in changes:
        if change.layer == Work.Layer.OVERRIDE:
            write_override(page, change.field, change.after, actor, reason)
    if any(change.layer == Work.Layer.SOURCE for change in changes):
        write_source(page, source_with(unpack(page.source)[0], changes))
