"""Decides between a batch's jobs that want the same URL or text. Call these with the batch locked.

The winners run first, and the rest only when those have ended, so the outcome is as previewed.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from operator import itemgetter, or_

from django.db.models import Q, QuerySet

from jobs.content.numbers import read as read_number
from jobs.models import Batch, BatchItem, Forecast, Page
from jobs.models.blob import unpack
from jobs.sdk.codes import look_up
from jobs.values import Value, as_text
from repair.queries.paging import in_chunks

CHUNK = 400
# In the order in which `assign_url` reports them.
UNIQUE_KEYS = {
    "text_key": ("duplicate_content", "“{}” in this batch has the same title and text."),
    "path_key": ("url_conflict", "“{}” in this batch gets its URL."),
}


def award(batch: Batch, items: Sequence[BatchItem]) -> None:
    """Give each item what it wants, unless an earlier one has it. The caller saves them."""
    contenders = [item for item in items if item.path_key]
    holders: dict[str, BatchItem] = {}
    for column in UNIQUE_KEYS:
        keys = {getattr(item, column) for item in contenders}
        earlier = batch.items.filter(forecast=Forecast.PASSES, **{f"{column}__in": keys})
        holders |= {getattr(item, column): item for item in earlier}
    for item in contenders:
        wanted = {getattr(item, column): words for column, words in UNIQUE_KEYS.items()}
        wanted.pop(None, None)
        if lost := next((key for key in wanted if key in holders), None):
            (code, note), rival = wanted[lost], holders[lost]
            item.forecast, item.rival = Forecast.FAILS, rival
            item.why, item.note = look_up(code).label, note.format(rival.title)
        else:
            item.forecast, item.rival, item.why = Forecast.PASSES, None, ""
            holders |= dict.fromkeys(wanted, item)


def losers(batch: Batch) -> QuerySet[BatchItem]:
    return batch.items.exclude(rival=None)


def award_again(batch: Batch) -> None:
    """Decide the batch's collisions afresh, in the order of its preferred field."""
    colliding = (Q(**{f"{column}__in": losers(batch).values(column)}) for column in UNIQUE_KEYS)
    involved = batch.items.filter(reduce(or_, colliding))
    ranked = iter(_ranked(in_chunks(involved.select_related("job__page")), batch.preferred))
    involved.update(forecast=Forecast.FAILS)
    while ids := list(islice(ranked, CHUNK)):
        found = batch.items.in_bulk(ids)
        items = [found[pk] for pk in ids]
        for item in items:
            item.note = ""
        award(batch, items)
        for item in items:
            item.save(update_fields=["forecast", "rival", "why", "note"])


def column_of(page: Page, field: str) -> Value:
    return unpack({field: page.source.get(field)})[0][field]


def _ranked(items: Iterator[BatchItem], preferred: str) -> list[int]:
    """Return the items' ids in the order of the preferred field.

    Numbers go by their size, then other text alphabetically, then empty cells. Ties keep their
    order.
    """
    field, numbers, texts, empty = preferred.removeprefix("-"), [], [], []
    for item in items:
        text = as_text(column_of(item.job.page, field)).strip() if field else ""
        if digits := read_number(text, ".") or read_number(text, ","):
            numbers.append((float(digits), item.pk))
        elif text:
            texts.append((text.casefold(), item.pk))
        else:
            empty.append(item.pk)
    highest = preferred.startswith("-")
    numbers.sort(key=itemgetter(0), reverse=highest)
    texts.sort(key=itemgetter(0), reverse=highest)
    return [*map(itemgetter(1), numbers), *map(itemgetter(1), texts), *empty]
