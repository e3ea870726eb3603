"""Lets code that is written for one page work on a set of them in a few statements.

Inside `together`, the writes that go through this module wait, and those of one kind are made in
one bulk call. They are made before any statement that names their table, so no query misses them.
Outside it they are made at once. Like any bulk call, they send no signal and write no history.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from itertools import chain
from typing import Any, TypeVar, cast

from django.db import connection
from django.db.models import Field, Model, QuerySet
from django.utils import timezone

T = TypeVar("T")
M = TypeVar("M", bound=Model)
Column = Field[Any, Any]
Write = Callable[[type[Any], list[Any]], object]
"""It makes all the waiting writes of its kind to one model."""


class WouldWrite(BaseException):
    """What `pretending` cannot do. Not an `Exception`, so that nothing on the way handles it."""


class _Set:
    def __init__(self, page_ids: Collection[int]) -> None:
        self.page_ids, self.began_at = frozenset(page_ids), timezone.now()
        self.waiting: dict[tuple[type[Model], Write], list[Any]] = {}
        self.known: dict[type[Model], dict[Hashable, Any]] = defaultdict(dict)
        self.written: set[tuple[type[Model], int | None]] = set()
        """Where `known` is out of date: a model, with a page or with None for every page."""
        self.is_flushing = self.pretends = False

    def flush(self) -> None:
        if self.pretends and self.waiting:
            raise WouldWrite
        self.is_flushing = True
        try:
            while self.waiting:  # One write may ask for another.
                waiting, self.waiting = self.waiting, {}
                for (model, write), items in waiting.items():
                    write(model, items)
        finally:
            self.is_flushing = False

    def before_each(self, execute: Callable[..., T], sql: str, *rest: Any) -> T:
        if self.is_flushing:
            return execute(sql, *rest)
        if self.pretends and not sql.startswith("SELECT"):
            raise WouldWrite
        if sql.startswith("ROLLBACK"):  # To a savepoint, at which nothing was left waiting.
            self.waiting = {}
            self.written |= {(model, None) for model in self.known}
        elif "SAVEPOINT" in sql[:20] or any(_names(sql, model) for model, _ in self.waiting):
            self.flush()
        if not sql.startswith("SELECT"):
            self.written |= {(model, None) for model in self.known if _names(sql, model)}
        return execute(sql, *rest)


_current = ContextVar[_Set | None]("set", default=None)


@contextmanager
def together(page_ids: Collection[int] = ()) -> Iterator[None]:
    """Gather the block's writes, and read for all these pages at once. Lock them first."""
    flush()
    token = _current.set(gathered := _Set(page_ids))
    try:
        with connection.execute_wrapper(gathered.before_each):
            yield
            gathered.flush()
    finally:
        _current.reset(token)


@contextmanager
def pretending() -> Iterator[list[object]]:
    """Drop the writes of a block inside `together`, and list what they were given.

    It needs no lock. It raises `WouldWrite` at a write that cannot wait, or a query that would
    miss one.
    """
    gathered = _current.get()
    assert gathered
    gathered.flush()
    written, dropped, gathered.pretends = set(gathered.written), list[object](), True
    try:
        yield dropped
        dropped += chain.from_iterable(gathered.waiting.values())
    finally:
        gathered.waiting, gathered.written, gathered.pretends = {}, written, False


def pretends() -> bool:
    return bool((gathered := _current.get()) and gathered.pretends)


def flush() -> None:
    """Make the waiting writes now, as for a new row whose id is needed."""
    if gathered := _current.get():
        gathered.flush()


def now() -> datetime:
    """Return the time. A set has one, so that its rows can get the same values."""
    gathered = _current.get()
    return gathered.began_at if gathered else timezone.now()


def later(write: Write, model: type[Model], item: object, page_id: int | None = None) -> None:
    if (gathered := _current.get()) is None:
        write(model, [item])
        return
    gathered.waiting.setdefault((model, write), []).append(item)
    gathered.written.add((model, page_id))


def add(*rows: Model) -> None:
    """Insert new rows, as they are by then."""
    for row in rows:
        later(_create, type(row), row, vars(row).get("page_id"))


def change(row: Model, names: Iterable[str]) -> None:
    """Save these columns of a stored row."""
    if values := {name: getattr(row, name) for name in names}:
        later(_update, type(row), (row.pk, values), vars(row).get("page_id"))


def remove(model: type[Model], pk: object, page_id: int) -> None:
    later(_delete, model, pk, page_id)


def of_page(
    page_id: int, model: type[M], rows: Callable[[Collection[int]], QuerySet[M]]
) -> list[M]:
    """Return one page's share of what `rows` finds for any pages."""
    gathered = _current.get()
    if (
        gathered is None
        or page_id not in gathered.page_ids
        or {(model, page_id), (model, None)} & gathered.written
    ):
        return list(rows([page_id]))
    if rows not in gathered.known[model]:
        gathered.known[model][rows] = _by_page(rows(gathered.page_ids))
    return list(gathered.known[model][rows][page_id])


def once(model: type[Model], key: Hashable, read: Callable[[], T]) -> T:
    """Read something of a model that is the same for every page of the set."""
    gathered = _current.get()
    if gathered is None or (model, None) in gathered.written:
        return read()
    if key not in (known := gathered.known[model]):
        known[key] = read()
    found: T = known[key]
    return found


def _by_page(rows: Iterable[M]) -> defaultdict[int, list[M]]:
    found = defaultdict(list)
    for row in rows:
        found[vars(row)["page_id"]].append(row)
    return found


def _names(sql: str, model: type[Model]) -> bool:
    return f'"{model._meta.db_table}"' in sql


def _create(model: type[M], rows: list[M]) -> None:
    model._default_manager.bulk_create(rows)


def _delete(model: type[Model], pks: list[object]) -> None:
    model._default_manager.filter(pk__in=pks).delete()


def _update(model: type[Model], changes: list[tuple[int, dict[str, Any]]]) -> None:
    """Send one statement for all the rows that change the same columns.

    This is SQL because each page gets values of its own. `bulk_update` builds an expression for
    every cell, and `update` a query for every row; docs/performance.md has what they cost.
    """
    by_row, alike = defaultdict[int, dict[str, Any]](dict), defaultdict(list)
    for pk, values in changes:
        by_row[pk] |= values
    for pk, values in by_row.items():
        alike[repr(values)].append(pk)
    with connection.cursor() as cursor:
        statements = defaultdict(list)
        for pks in alike.values():
            columns = {_column(model, name): value for name, value in by_row[pks[0]].items()}
            stored = [column.get_db_prep_save(v, cursor.db) for column, v in columns.items()]
            statements[_update_sql(model, columns, len(pks))].append([*stored, *pks])
        for sql, rows in statements.items():
            cursor.executemany(sql, rows)


def _column(model: type[Model], name: str) -> Column:
    return cast(Column, model._meta.get_field(name))


def _update_sql(model: type[Model], columns: Iterable[Column], rows: int) -> str:
    assignments = ", ".join(f'"{each.column}" = %s' for each in columns)
    which = f'"{model._meta.pk.column}" IN ({", ".join(["%s"] * rows)})'
    return f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE {which}'
