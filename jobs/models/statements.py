"""SQL for the queries that every job makes, worked out once for each process.

For these the ORM spends several times longer on building a statement than the database does on
running it. Anywhere else, use the ORM. Nothing here sends a signal, so nothing writes history.
"""

from collections.abc import Callable, Collection, Sequence
from copy import deepcopy
from datetime import datetime
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import Expression, Model, QuerySet
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]

P = ParamSpec("P")
M = TypeVar("M", bound=Model)
Field = models.Field[Any, Any]

FIELDS: dict[type, Field] = {
    int: models.BigIntegerField(),
    str: models.TextField(),
    datetime: models.DateTimeField(),
    UUID: models.UUIDField(),
}
NEED_NO_PREPARING = {
    *((kind, str) for kind in (models.CharField, models.TextField)),
    *((kind, int) for kind in (models.ForeignKey, models.PositiveIntegerField)),
    (models.BooleanField, bool),
}


class Remembering(models.Model):
    """When one is loaded here, `update` leaves out the columns that have not changed.

    SQLite rewrites every index on a column that an UPDATE names, whatever its value.
    """

    stored: dict[str, object] | None = None

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.stored = None
        super().save(*args, **kwargs)

    def remember(self, names: Sequence[str], values: Sequence[object]) -> None:
        self.stored = {
            name: deepcopy(value) if isinstance(value, list | dict) else value
            for name, value in zip(names, values, strict=True)
        }


class _Slot(Expression):
    """Stands for an argument, or for an item of one, while a query is being built."""

    def __init__(self, position: int, kind: type) -> None:
        super().__init__(FIELDS[kind])
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


def compiled_once(build: Callable[P, QuerySet[M]]) -> Callable[P, list[M]]:
    """Turn a function that makes a queryset into one that returns its rows.

    Its arguments are positional: values of the types in `FIELDS`, lists of them, or None. It may
    filter on them, and test for None, but not look at them otherwise.
    """

    @cache
    def select_for(shape: tuple[Any, ...]) -> "_Select":
        positions = iter(range(10_000))

        def slots(kind: Any) -> Any:
            if isinstance(kind, tuple):
                return list(map(slots, kind))
            return _Slot(next(positions), kind) if kind else None

        return _Select(build(*map(slots, shape)))  # type: ignore[call-arg]

    @wraps(build)
    def run(*arguments: Any) -> list[M]:
        lists = (each if isinstance(each, list) else [each] for each in arguments)
        values = [value for each in lists for value in each if value is not None]
        return select_for(tuple(map(_shape_of, arguments))).rows(values)

    return run  # type: ignore[return-value]


def _shape_of(argument: object) -> Any:
    if isinstance(argument, list):
        return tuple(map(_shape_of, argument))
    return None if argument is None else next(k for k in FIELDS if isinstance(argument, k))


class _Select:
    """What `ModelIterable` does, split into the part that depends on the values and the rest."""

    def __init__(self, queryset: QuerySet[Any]) -> None:
        compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        try:
            self.sql, self.parameters = compiler.as_sql()
        except EmptyResultSet:
            self.sql = ""
            return
        columns, own = [each[0] for each in compiler.select], compiler.klass_info["select_fields"]
        self.compiler, self.converters = compiler, compiler.get_converters(columns)
        self.model, self.own = queryset.model, slice(own[0], own[-1] + 1)
        self.names = [column.target.attname for column in columns[self.own]]
        self.related = get_related_populators(
            compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS
        )

    def rows(self, values: Sequence[object]) -> list[Any]:
        if not self.sql:
            return []
        connection = connections[DEFAULT_DB_ALIAS]
        parameters = [
            each.output_field.get_db_prep_value(values[each.position], connection)
            if isinstance(each, _Slot)
            else each
            for each in self.parameters
        ]
        found = []
        for row in self.compiler.apply_converters(_execute(self.sql, parameters), self.converters):
            instance = self.model.from_db(DEFAULT_DB_ALIAS, self.names, row[self.own])
            if isinstance(instance, Remembering):
                instance.remember(self.names, row[self.own])
            for name, column in self.compiler.annotation_col_map.items():
                setattr(instance, name, row[column])
            for related in self.related:
                related.populate(row, instance)
            found.append(instance)
        return found


def insert(*instances: Model) -> None:
    """New rows of one model, which get their ids."""
    if not instances:
        return
    sql, fields = _insert_sql(type(instances[0]), len(instances))
    parameters = [value for each in instances for value in _values(each, fields)]
    # Neither database promises to return them in order, but both number them so.
    for instance, (pk,) in zip(instances, sorted(_execute(sql, parameters)), strict=True):
        instance.pk = instance.pk or pk
        instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS


def update(instance: Model, names: Collection[str] = ()) -> None:
    """These columns, or else all that may have changed."""
    meta, stored = instance._meta, getattr(instance, "stored", None) or {}
    names = names or [
        name
        for name in _columns_of(type(instance))
        if name not in stored or stored[name] != getattr(instance, name)
    ]
    for name in names:
        stored.pop(name, None)  # From now on it is always written, since this may be rolled back.
    if names:
        sql, fields = _update_sql(type(instance), tuple(names))
        _execute(sql, _values(instance, [*fields, meta.pk]))


def delete(model: type[Model], pk: object) -> None:
    """A row that nothing refers to, if it is there."""
    key, connection = model._meta.pk, connections[DEFAULT_DB_ALIAS]
    sql = f'DELETE FROM "{model._meta.db_table}" WHERE "{key.column}" = %s'
    _execute(sql, [key.get_db_prep_value(pk, connection)])


@cache
def _columns_of(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if not field.primary_key]


@cache
def _insert_sql(model: type[Model], count: int) -> tuple[str, list[Field]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    rows = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * count)
    sql = f'INSERT INTO "{meta.db_table}" ({columns}) VALUES {rows} RETURNING "{meta.pk.column}"'
    return sql, fields


@cache
def _update_sql(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[Field]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field.attname in names]
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f'UPDATE "{meta.db_table}" SET {changes} WHERE "{meta.pk.column}" = %s', fields


def _values(instance: Model, fields: Sequence[Field]) -> list[object]:
    connection, values = connections[DEFAULT_DB_ALIAS], []
    for field in fields:
        value = getattr(instance, field.attname)
        as_it_is = value is None or (type(field), type(value)) in NEED_NO_PREPARING
        values.append(value if as_it_is else field.get_db_prep_save(value, connection))
    return values


def _execute(sql: str, parameters: Sequence[Any]) -> list[Any]:
    connection: Any = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # Unlike Django's usual cursor, this lets the server keep the statement and its plan.
            cursor.cursor = connection.Database.Cursor(connection.connection)
        cursor.execute(sql, parameters)
        return [] if sql.startswith(("UPDATE", "DELETE")) else list(cursor.fetchall())
