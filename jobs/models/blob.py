"""Stores large values once, by hash; the rows that use them hold a pointer."""

import json
from collections.abc import Iterable

from django.db import models

from jobs.models import sets
from jobs.values import Fields, Value, canonical, digest

INLINE_CHARACTERS = 300
DROPPED = "(this value is no longer stored)"


class Blob(models.Model):
    digest = models.CharField(primary_key=True, max_length=64)
    content = models.TextField(help_text="The value as canonical JSON.")
    condemned = models.BooleanField(
        default=False, help_text="To be pruned, unless it is used first."
    )

    def __str__(self) -> str:
        return self.digest


def pack(*mappings: Fields) -> list[dict[str, Value]]:
    """Store the mappings' large values, and return copies with `{"blob": digest}` in their place.

    A dict is stored as a blob whatever its size, so that none can pass for a pointer.
    """
    blobs: dict[str, str] = {}

    def pointer_or_value(value: Value) -> Value:
        text = value if isinstance(value, str) else canonical(value)
        if len(text) <= INLINE_CHARACTERS and not isinstance(value, dict):
            return value
        key = digest(value)
        blobs[key] = canonical(value)
        return {"blob": key}

    packed = [{name: pointer_or_value(value) for name, value in m.items()} for m in mappings]
    if blobs:
        sets.later(_store, Blob, blobs)
    return packed


def _store(model: type[Blob], parts: list[dict[str, str]]) -> None:
    contents = {key: content for part in parts for key, content in part.items()}
    # In this order: what the first is too late to save, the second stores again.
    model.objects.filter(pk__in=contents, condemned=True).update(condemned=False)
    # Sorted, because two transactions that insert the same keys in different orders deadlock.
    blobs = (model(digest=key, content=contents[key]) for key in sorted(contents))
    model.objects.bulk_create(blobs, ignore_conflicts=True)


def digests_in(packed: Fields) -> list[str]:
    return [value["blob"] for value in packed.values() if isinstance(value, dict)]


def unpack(*mappings: Fields) -> list[dict[str, Value]]:
    """Undo `pack` in at most one query."""
    contents = _contents(key for mapping in mappings for key in digests_in(mapping))
    return [
        {
            name: contents.get(value["blob"], DROPPED) if isinstance(value, dict) else value
            for name, value in mapping.items()
        }
        for mapping in mappings
    ]


def _contents(digests: Iterable[str]) -> dict[str, Value]:
    found = Blob.objects.in_bulk(wanted) if (wanted := set(digests)) else {}
    return {key: json.loads(blob.content) for key, blob in found.items()}
