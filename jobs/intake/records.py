"""Reads JSON and JSON Lines. Numbers and booleans become the text that the file has for them."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path

from jobs.content.fields import field_name
from jobs.errors import Refusal
from jobs.intake import limits
from jobs.intake.keys import USUAL_KEYS, KeyStyle, key_among
from jobs.intake.normalise import Normaliser
from jobs.intake.rows import Column, Number, Row
from jobs.pipelines.schema import PipelineDefinition
from jobs.text import encoding_of, read_text, reading
from jobs.values import MAX_DEPTH, Fields, Value, as_text

LINE_SUFFIXES = (".jsonl", ".ndjson")
SAMPLED = 200
DECODER = json.JSONDecoder(parse_int=str, parse_float=Number, parse_constant=str, strict=False)


def as_typed(value: Value, depth: int = 0) -> Value:
    """Turn a JSON value's scalars into text.

    What is nested too deeply is left for `Row.tidy` to refuse.
    """
    if isinstance(value, list) and depth <= MAX_DEPTH:
        return [as_typed(item, depth + 1) for item in value]
    if isinstance(value, dict) and depth <= MAX_DEPTH:
        return {key: as_typed(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | dict | Number):
        return value
    return (
        ""
        if value is None
        else str(value).lower()
        if isinstance(value, bool)
        else str(value).strip()
    )


def fields_in(record: dict[str, Value]) -> dict[str, Value]:
    """Turn a record into fields with distinct names.

    Of `id` and `_id`, the first is the field `id` and the other is `id_2`.
    """
    fields, numbers = dict[str, Value](), defaultdict[str, Iterator[int]](partial(count, 1))
    for given in sorted(record, key=lambda given: field_name(given) != given):
        if plain := field_name(given):
            names = (f"{plain}_{n}" if n > 1 else plain for n in numbers[plain])
            fields[next(name for name in names if name not in fields)] = as_typed(record[given])
    return fields


class Records:
    corrects = False

    def __init__(self, path: Path, pipeline: PipelineDefinition) -> None:
        self.path, self.pipeline, self.normaliser = path, pipeline, Normaliser(pipeline)
        self.notes: list[str] = []
        self.whole = None if path.suffix.lower() in LINE_SUFFIXES else self._list()

    def columns(self) -> list[Column]:
        found: dict[str, list[str]] = {}
        for row in islice(self._rows(), SAMPLED):
            for name, value in row.fields.items() if not row.faults else ():
                found.setdefault(name, []).append(as_text(value))
        names = self.normaliser.names_for(found)
        return [Column(name, names[name], examples[:3]) for name, examples in found.items()]

    def as_written(self) -> Iterator[Fields]:
        return (self.normaliser.rename(row.fields) for row in self._rows() if not row.faults)

    def check(self) -> None:
        names, file = [column.field for column in self.columns()], self.path.name
        if not names:
            raise Refusal(f"{file} holds no JSON object.")
        self.key, self.total, self.key_style = key_among(file, names, self.pipeline), 0, KeyStyle()
        for row in self._rows():
            self.total += 1
            limits.check_count(file, self.total, limits.ROWS, "rows")
            self.key_style.see(as_text(self.normaliser.rename(row.fields).get(self.key)))

    def __iter__(self) -> Iterator[Row]:
        for row in self._rows():
            row.fields = self.normaliser.rename(row.fields)
            if not row.faults:
                row.key = self.key_style.tidied(as_text(row.fields.get(self.key)))
                row.fields[self.key] = row.key
                self.normaliser.normalise(row)
            yield row

    def _rows(self) -> Iterator[Row]:
        if self.whole is not None:
            for number, record in enumerate(self.whole, 1):
                yield _row(f"{self.path.name}, item {number}", record)
            return
        with reading(self.path), self.path.open(encoding=encoding_of(self.path)) as file:
            for number, line in enumerate(file, 1):
                if line.strip(" \t\n\x1a"):
                    yield _row(f"{self.path.name}, line {number}", _decoded(line))

    def _list(self) -> list[Value] | None:
        """Return the file's items, or None if it is JSON Lines under another name."""
        name = self.path.name
        limits.check_size(name, self.path.stat().st_size, limits.JSON_BYTES)
        try:
            value = DECODER.decode(read_text(self.path))
        except json.JSONDecodeError as error:
            if error.msg == "Extra data" and error.doc.lstrip().startswith("{"):
                return None
            raise Refusal(
                f"{name} is not valid JSON on line {error.lineno}: {error.msg}."
            ) from error
        except RecursionError as error:
            raise Refusal(f"{name} is nested more than {MAX_DEPTH} levels deep.") from error
        if not isinstance(value, dict):
            return value if isinstance(value, list) else []
        return self._list_in(value)

    def _list_in(self, whole: dict[str, Value]) -> list[Value]:
        """Return the records in an object. It is one page, unless it wraps a list of them."""
        keys = {self.pipeline.key} if self.pipeline.key else set(USUAL_KEYS)
        expected = keys | set(self.pipeline.required)

        def fit(record: dict[str, Value]) -> int:
            return len(expected.intersection(map(field_name, record)))

        firsts = {name: item[0] for name, item in whole.items() if isinstance(item, list) and item}
        lists = [
            n for n, first in firsts.items() if isinstance(first, dict) and fit(first) >= fit(whole)
        ]
        if lists[1:]:
            several = ", ".join(lists[:5])
            raise Refusal(
                f"{self.path.name} holds several lists ({several}). Save the one to import."
            )
        self.notes += [f"The rows are those of its list “{name[:100]}”." for name in lists]
        return list(whole[lists[0]]) if lists else [whole]


def _decoded(line: str) -> Value:
    try:
        return DECODER.decode(line)
    except (ValueError, RecursionError):
        return line.strip()


def _row(origin: str, record: Value) -> Row:
    if isinstance(record, dict):
        return Row(origin, fields=fields_in(record))
    row = Row(origin, fields={"text_as_found": as_typed(record)})
    row.unreadable("It is not a valid JSON object.")
    return row
