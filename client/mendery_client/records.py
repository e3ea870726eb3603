"""The row of a Django model that a task works on. Only this module imports Django."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.apps import apps
from django.conf import settings
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import IntegrityError, connections, models, router, transaction
from django.utils.text import capfirst

from mendery_client.words import digest, storable

PLAIN = (str, int, float, list, dict, Decimal, UUID, date, time, type(None))
MOST_CHOICES = 300


@dataclass(frozen=True)
class Record:
    model: type[models.Model]
    pk: Any
    names: Sequence[str]

    @classmethod
    def of(cls, model: Any, pk: Any, names: Sequence[str]) -> "Record":
        return cls(apps.get_model(model) if isinstance(model, str) else model, pk, names)

    def __str__(self) -> str:
        return f"{capfirst(str(self.model._meta.verbose_name))} {self.pk}"

    def read(self) -> models.Model | None:
        return self._rows().first()

    @contextmanager
    def locked(self) -> Iterator[models.Model | None]:
        with transaction.atomic(using=router.db_for_write(self.model)):
            yield self._rows().select_for_update().first()

    def values_of(self, row: models.Model) -> dict[str, Any]:
        found = {name: self._field(name).value_from_object(row) for name in self.names}
        for name, value in found.items():
            if self._field(name).is_relation and isinstance(value, int):
                found[name] = str(value)  # An id is a name, and no number to do sums with.
        return {n: v if isinstance(v, PLAIN) else str(v) for n, v in found.items()}

    def marks_of(self, values: Mapping[str, Any]) -> dict[str, str]:
        """Return what shows later whether each value has changed, without a copy of it."""
        return {name: digest(value)[:32] for name, value in values.items()}

    def label_of(self, name: str) -> str:
        return capfirst(str(self._field(name).verbose_name))

    def help_for(self, name: str, row: models.Model) -> str:
        field, more = self._field(name), ""
        if isinstance(field, models.ForeignKey):
            now = getattr(row, field.name, None)
            more = f"The id of its {field.remote_field.model._meta.verbose_name}."
            more += f" At the failure, that was {now}." if now else ""
        elif isinstance(field, models.DateTimeField) and settings.USE_TZ:
            more = f"A time without an offset is read in {settings.TIME_ZONE}."
        return f"{field.help_text} {more}".strip()

    def choices_of(self, name: str) -> list[tuple[str, str]]:
        field = self._field(name)
        choices = [(storable(str(v)), storable(str(label))) for v, label in field.flatchoices]
        is_plain = all(type(value) in (str, int) for value, _ in field.flatchoices)
        if not (is_plain and 0 < len(choices) <= MOST_CHOICES):
            return []
        return [("", "(none)"), *choices] if field.blank and "" not in dict(choices) else choices

    def is_long(self, name: str) -> bool:
        return isinstance(self._field(name), models.TextField)

    def can_take(self, name: str) -> bool:
        field = self._field(name)
        is_plain = not isinstance(field, models.FileField | models.ManyToManyField)
        return is_plain and field.editable and not field.primary_key

    def check(self, row: models.Model, values: Mapping[str, Any]) -> dict[str, str]:
        """Put values in a row, and return the problems by field. The whole row has no name."""
        for name, value in values.items():
            setattr(row, self._field(name).attname, value)
        try:
            row.full_clean(exclude=[f.name for f in row._meta.fields if f.name not in values])
        except ValidationError as error:
            return _problems(error)
        return {}

    def save(self, row: models.Model) -> dict[str, str]:
        """Save a row that was checked, or return the problems as `check` does."""
        try:
            with transaction.atomic(using=router.db_for_write(self.model)):
                row.save()
        except ValidationError as error:
            return _problems(error)
        except IntegrityError as error:
            return {"": f"The database did not take it: {error}"}
        return {}

    def _rows(self) -> models.QuerySet[Any]:
        # A replica might not have the latest values.
        return self.model._base_manager.using(router.db_for_write(self.model)).filter(pk=self.pk)

    def _field(self, name: str) -> Any:
        return self.model._meta.get_field(name)


def _problems(error: ValidationError) -> dict[str, str]:
    by_field = ValidationError(error.update_error_dict({})).message_dict
    return {name.replace(NON_FIELD_ERRORS, ""): " ".join(said) for name, said in by_field.items()}


def close_connections() -> None:
    connections.close_all()
