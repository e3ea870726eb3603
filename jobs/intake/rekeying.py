"""Gives a pipeline's pages their new keys when another column is to tell its rows apart.

Otherwise the next import would take every row for a new page, or one page for another.
"""

from collections.abc import Iterator

from django.db.models import TextField
from django.db.models.functions import Cast

from jobs.errors import Refusal
from jobs.intake.keys import LONGEST_KEY, KeyStyle, key_field_of
from jobs.models import Page, Pipeline
from jobs.pipelines.bound import current
from jobs.pipelines.schema import PipelineDefinition
from jobs.planning.work import last_imported
from jobs.values import as_text

CHUNK = 500


def rekey(pipeline: Pipeline, definition: PipelineDefinition) -> None:
    """Re-key all the pages or refuse. Lock the site first."""
    pages = [Page(pk=pk, key=key) for pk, key in new_keys(pipeline, definition).items()]
    # By way of keys that no row can have, since two pages may be swapping theirs.
    for start in range(0, len(pages), CHUNK):
        ids = [page.pk for page in pages[start : start + CHUNK]]
        Page.objects.filter(pk__in=ids).update(key=Cast("uuid", TextField()))
    Page.objects.bulk_update(pages, ["key"], batch_size=CHUNK)


def new_keys(pipeline: Pipeline, definition: PipelineDefinition) -> dict[int, str]:
    """Map the id of each page that would get another key to that key, or refuse the change."""
    if definition.key == current(pipeline).definition.key:
        return {}
    values, style = dict(_values(pipeline, definition)), KeyStyle()
    for value in values.values():
        style.see(value)
    keys = {pk: style.tidied(value) for pk, value in values.items()}
    holders: dict[str, int] = {}
    for pk, old in Page.objects.filter(site=pipeline.site_id).values_list("pk", "key").iterator():
        if (other := holders.setdefault(key := keys.get(pk, old), pk)) != pk:
            both = " and ".join(f"“{page}”" for page in Page.objects.filter(pk__in=[other, pk]))
            raise _refusal(definition, f"{both} would both have the key “{key[:100]}”")
    return keys


def _values(pipeline: Pipeline, definition: PipelineDefinition) -> Iterator[tuple[int, str]]:
    before = current(pipeline).definition
    for page in pipeline.pages.filter(imported=True).order_by("id").iterator(CHUNK):
        row = last_imported(page)
        field = key_field_of(row, definition)
        if "_file" in row or field == key_field_of(row, before):  # A file's key is its path.
            continue
        if not 0 < len(value := as_text(row.get(field)).strip()) <= LONGEST_KEY:
            raise _refusal(
                definition, f"“{page}” has {'too long a' if value else 'no'} value there"
            )
        yield page.pk, value


def _refusal(definition: PipelineDefinition, why: str) -> Refusal:
    return Refusal(
        f"The key cannot become “{definition.key or 'the usual one'}”: {why}. Under the present "
        "key, first import a file in which every row has its own value there.",
        field="key",
    )
