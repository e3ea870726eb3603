"""Keyset paging: a deep page costs what the first does, and rows that leave shift nothing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.core import signing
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
    rows: QuerySet[Row], order: Sequence[str], after: str, size: int = PAGE_SIZE
) -> Slice[Row]:
    """`order` must end in a unique column. A cursor that is not ours gives the first page."""
    signer = _signer(order)
    with suppress(signing.BadSignature):
        rows = rows.filter(_beyond(order, signer.unsign_object(after)))
    found = list(rows.order_by(*order)[: size + 1])
    if len(found) <= size:
        return Slice(found, "")
    last = [str(getattr(found[size - 1], column.lstrip("-"))) for column in order]
    return Slice(found[:size], signer.sign_object(last))


def is_cursor(text: str, order: Sequence[str]) -> bool:
    try:
        _signer(order).unsign(text)
    except signing.BadSignature:
        return False
    return True


def in_chunks(rows: QuerySet[Row], order: str = "id") -> Iterator[Row]:
    """Not `iterator()`: a reader that stalls, such as a pager, would hold a cursor open."""
    found = slice_of(rows, [order], "", CHUNK_SIZE)
    yield from found.rows
    while found.next:
        found = slice_of(rows, [order], found.next, CHUNK_SIZE)
        yield from found.rows


def _signer(order: Sequence[str]) -> signing.Signer:
    return signing.Signer(salt=",".join(order))


def _beyond(order: Sequence[str], values: Sequence[str]) -> Q:
    column = order[0].lstrip("-")
    beyond = Q(**{f"{column}__{'lt' if order[0].startswith('-') else 'gt'}": values[0]})
    if len(order) > 1:
        beyond |= Q(**{column: values[0]}) & _beyond(order[1:], values[1:])
    return beyond
