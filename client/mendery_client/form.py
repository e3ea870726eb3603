"""What an editor sees of a task's arguments and its record, and may change."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mendery_client.arguments import Arguments
from mendery_client.descriptions import Description
from mendery_client.fields import (
    Field,
    can_be_sent_back,
    dotted,
    is_among,
    part_label,
    parts_of,
    unique_name,
)
from mendery_client.runs import Path
from mendery_client.secrets import holds_any, looks_secret, secrets_in
from mendery_client.words import label_of, storable

if TYPE_CHECKING:
    from mendery_client.records import Record

MOST_FIELDS, MOST_CHARACTERS = 200, 600_000


def record_of(description: Description, arguments: Arguments) -> tuple[str, "Record | None"]:
    """Return the name of the argument that holds the record's id, and the record."""
    name = description.record_id or next(iter([*arguments.parameters, ""]))
    pk: Any = arguments.given
    for part in name.split("."):
        pk = pk.get(part) if isinstance(pk, Mapping) else None
    if not description.record or isinstance(pk, Mapping | list | None):
        return "", None
    from mendery_client.records import Record  # Django is optional.

    return name, Record.of(description.record, pk, description.fields)


class Form:
    def __init__(self, description: Description, arguments: Arguments, row: Any = None) -> None:
        self.description, self.arguments, self.row = description, arguments, row
        self.id_name, self.record = record_of(description, arguments)
        self.fields: dict[str, Field] = {}
        self.hidden: list[Field] = []
        self.left_off, self._room = 0, MOST_CHARACTERS
        self.missing: list[Path] = []
        """Fields at fault that the arguments do not have, and an editor can fill in."""

        if self.record and row is not None:
            for name, value in self.record.values_of(row).items():
                label, help_text = self.record.label_of(name), self.record.help_for(name, row)
                field = Field((name,), value, label, of_record=True, help=help_text)
                read_only, is_long = not self.record.can_take(name), self.record.is_long(name)
                choices = self.record.choices_of(name)
                self._add(replace(field, read_only=read_only, is_long=is_long, choices=choices))
        defaults = {n: v for n, v in arguments.defaults.items() if can_be_sent_back(v)}
        for name, value in (arguments.given | defaults).items():
            field = Field((name,), value, label_of(name), kind=arguments.type_of(name))
            self._add(field)
        secrets = [each.value for each in self.hidden]
        for name, each in list(self.fields.items()):
            if holds_any(str(each.value), secrets) and not is_among(each.path, description.shown):
                self.hidden.append(self.fields.pop(name))

    def show(self, field: Field) -> None:
        """Add a value that is not this task's own."""
        shown = replace(field, value=storable(str(field.value), 200), read_only=True, help="")
        self.fields[unique_name(field.path, self.fields)] = shown

    def name_of(self, column: str) -> str | None:
        """Return the first field that shows a column of the record."""
        return next(
            (n for n, f in self.fields.items() if f.of_record and f.path[0] == column), None
        )

    def name_for(self, said: str) -> str | None:
        """Find the field that an exception blames. Add it, if it is one that was left out."""
        known = [*self.fields.items(), *((None, each) for each in self.hidden)]
        for matches in (
            [name for name, each in known if said in (name, dotted(each.path))],
            [name for name, each in known if is_among(each.path, [said])],
            [name for name, each in known if dotted(each.path).startswith(f"{said}.")],
        ):
            if matches:
                return matches[0]
        return self.add_missing(path) if (path := self._place_for(said)) else None

    def add_missing(self, path: Iterable[str | int]) -> str | None:
        path, before = tuple(path), set(self.fields)
        kind = self.arguments.type_of(str(path[0])) if len(path) == 1 else None
        closed = [*self.description.hidden, *self.description.read_only]
        if any(is_among(path[:length], closed) for length in range(1, len(path))):
            return None
        self.missing.append(path)
        self._add(Field(path, None, " › ".join(map(part_label, path)), kind=kind))
        return next(iter(self.fields.keys() - before), None)

    def _place_for(self, said: str) -> Path | None:
        if said in self.arguments.parameters:
            return (said,)
        *parents, last = said.split(".")
        roots = {n: v for n, v in self.arguments.given.items() if isinstance(v, Mapping)}
        if len(roots) == 1 and not (parents and parents[0] in roots):
            parents = [*roots, *parents]
        holder: Any = roots
        for part in parents:
            holder = holder.get(part) if isinstance(holder, Mapping) else None
        is_a_name = last and last not in ("__all__", "non_field_errors", "_schema")
        return (*parents, last) if parents and is_a_name and isinstance(holder, Mapping) else None

    def _add(self, field: Field) -> None:
        described, path = self.description, field.path
        label = next((v for n, v in described.labels.items() if is_among(path, [n])), field.label)
        kind = next((v for n, v in described.types.items() if is_among(path, [n])), field.kind)
        is_id = not field.of_record and dotted(path) == self.id_name
        read_only = field.read_only or is_id or is_among(path, described.read_only)
        field = replace(field, label=storable(label, 200), kind=kind, read_only=read_only)
        parts = list(parts_of(field.value, len(path)))
        if self._is_hidden(field, has_parts=bool(parts)):
            self.hidden.append(field)
        elif parts:
            for part, value in parts:
                label = f"{field.label} › {part_label(part)}"
                self._add(Field((*path, part), value, label, field.of_record, read_only=read_only))
        elif self._has_room_for(field):
            self._room -= len(str(field.shown))
            read_only = read_only or not can_be_sent_back(field.value)
            if field.value is None and not (field.kind or field.of_record):
                field = replace(field, help="The task gets this as text.")
            self.fields[unique_name(path, self.fields)] = replace(field, read_only=read_only)
        else:
            self.left_off += 1

    def _has_room_for(self, field: Field) -> bool:
        """One large dictionary must not crowd out the other arguments."""
        most = MOST_FIELDS if len(field.path) > 1 else 2 * MOST_FIELDS
        return len(self.fields) < most and len(str(field.shown)) <= self._room

    def _is_hidden(self, field: Field, *, has_parts: bool) -> bool:
        if is_among(field.path, self.description.hidden):
            return True
        if is_among(field.path, self.description.shown):
            return False
        last = str(field.path[-1])
        if has_parts:
            return looks_secret(last, field.value)
        named = {name.rpartition(".")[2] for name in self.description.hidden}
        return _has_key(field.value, named) or any(True for _ in secrets_in(field.value, last))


def _has_key(value: Any, names: set[str]) -> bool:
    """Look into a value that is too deep or too long to be laid out as fields."""
    if isinstance(value, Mapping):
        return bool(names & value.keys()) or _has_key(list(value.values()), names)
    return isinstance(value, list) and any(_has_key(each, names) for each in value)
