"""Keyset paging: a deep page costs what the first does, and rows that leave shift nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.core import signing
from django.db import connection
from django.db.models import Model, Q, QuerySet

Row = TypeVar("Row", bound=Model)

PAGE_SIZE = 50
CHUNK_SIZE = 2000


@dataclass(frozen=True)
class Slice(Generic[Row]):
    rows: list[Row]
    next: str
    """The cursor of the following page, or "" on the last."""


def slice_of(
    rows: QuerySet[Row],
    order: Sequence[str],
    after: str,
    size: int = PAGE_SIZE,
    load: Callable[[QuerySet[Row]], QuerySet[Row]] | None = None,
) -> Slice[Row]:
    """Return the page of rows after a cursor.

    `order` must end in a unique column. A cursor that is not ours gives the first page.

    `load` adds joins, which are then made for the rows of this page alone.
    """
    signer, stretches, found = _signer(order), [Q()], list[Row]()
    with suppress(signing.BadSignature):
        stretches = list(_beyond(rows.model, order, signer.unsign_object(after)))
    columns = [column.lstrip("-") for column in order]
    candidates = (rows.only(*columns) if load else rows).order_by(*order)
    for stretch in stretches:
        if left := size + 1 - len(found):
            found += candidates.filter(stretch)[:left]
    shown, following = found[:size], ""
    if len(found) > size:
        last = (getattr(shown[-1], column) for column in columns)
        following = signer.sign_object([None if value is None else str(value) for value in last])
    if load:
        # Not by a subquery: PostgreSQL gives up ordering more than eight joins, and would join
        # the whole table first.
        shown = list(load(rows.filter(pk__in=[row.pk for row in shown])).order_by(*order))
    return Slice(shown, following)


def following(rows: QuerySet[Row], order: Sequence[str], row: Row) -> list[QuerySet[Row]]:
    """Return the rows that come after one, as stretches to read in turn."""
    values = [str(getattr(row, column.lstrip("-"))) for column in order]
    return [rows.filter(stretch).order_by(*order) for stretch in _beyond(rows.model, order, values)]


def is_cursor(text: str, order: Sequence[str]) -> bool:
    try:
        _signer(order).unsign(text)
    except signing.BadSignature:
        return False
    return True


def in_chunks(rows: QuerySet[Row], order: str = "id") -> Iterator[Row]:
    """Yield the rows, fetched a chunk at a time.

    It avoids `iterator()`: a reader that stalls, such as a pager, would hold a cursor open.
    """
    found = slice_of(rows, [order], "", CHUNK_SIZE)
    yield from found.rows
    while found.next:
        found = slice_of(rows, [order], found.next, CHUNK_SIZE)
        yield from found.rows


def _signer(order: Sequence[str]) -> signing.Signer:
    return signing.Signer(salt=",".join(order))


def _beyond(model: type[Model], order: Sequence[str], values: Sequence[str | None]) -> Iterator[Q]:
    """Yield the conditions for the rows after a cursor, in order.

    Each is one range of an index; joined by OR they would be read from its start. Nulls stand
    where the database's own index has them.
    """
    columns = [name.lstrip("-") for name in order]
    nullable = {field.name for field in model._meta.fields if field.null}
    for n in reversed(range(len(order))):
        same, column = Q(**dict(zip(columns[:n], values, strict=False))), columns[n]
        descends = order[n].startswith("-")
        nulls_last = connection.features.nulls_order_largest != descends
        if values[n] is not None:
            yield same & Q(**{f"{column}__{'lt' if descends else 'gt'}": values[n]})
            if column in nullable and nulls_last:
                yield same & Q(**{column: None})
        elif not nulls_last:
            yield same & Q(**{f"{column}__isnull": False})
