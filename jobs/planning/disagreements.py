"""How a person's correction stands to a source that has changed since.

An override hides its own field of the source or, if that field has a template, the fields that the
template reads. It remembers their values. Once one has a new value, the override either agrees with
what the source now gives, or is in dispute with it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from jobs.content.encoded import is_spreadsheet_error
from jobs.content.field_checks import fault_in
from jobs.content.fields import is_internal
from jobs.models import Override
from jobs.pipelines import templates
from jobs.pipelines.schema import PipelineDefinition
from jobs.sdk import StepError
from jobs.values import Fields, Value, as_text, digest, is_blank

MOST_SEEN = 5
Seen = dict[str, list[str]]


@dataclass
class Comparison:
    definition: PipelineDefinition
    source: Fields
    overrides: Iterable[Override]

    def seen_now(self, override: Override, before: Seen | None = None) -> Seen:
        """Return what an override remembers once its author has seen this source too."""
        return {
            name: [*(before or {}).get(name, []), mark_of(self.source.get(name))][-MOST_SEEN:]
            for name in self.hidden_by(override.field)
        }

    def hidden_by(self, field: str, above: frozenset[str] = frozenset()) -> list[str]:
        if (template := self._template(field)) is None or field in above:
            return [] if is_internal(field) else [field]
        inner = (self.hidden_by(name, above | {field}) for name in templates.variables(template))
        return list(dict.fromkeys(name for names in inner for name in names))

    def changed_under(self, override: Override) -> list[str]:
        """Return the fields whose new values would show, but for this override."""
        return [
            name
            for name, known in (override.seen or {}).items()
            if mark_of(self.source.get(name)) not in known
            and (name == override.field or name not in self._values)
        ]

    def theirs(self, override: Override) -> Value:
        """Return what the source would give the override's field, or None if nothing is new."""
        if not self.changed_under(override):
            return None
        value = self._value(override.field, override.field, frozenset())
        return "" if value is None else value

    @cached_property
    def _values(self) -> Fields:
        return {each.field: each.value for each in self.overrides}

    def _template(self, field: str) -> str | None:
        # The template moves no live page, so an override of the path hides nothing that it reads.
        return None if field == "path" else self.definition.templates.get(field)

    def _value(self, name: str, without: str, above: frozenset[str]) -> Value:
        if name in self._values and name != without:
            return self._values[name]
        if (template := self._template(name)) is None or name in above:
            return self.source.get(name)
        given = {n: self._value(n, without, above | {name}) for n in templates.variables(template)}
        known = {n: value for n, value in given.items() if value is not None}
        try:
            return templates.render(name, template, known | self.definition.slug_rules)
        except StepError:
            return ""


def differ(override: Override, theirs: Value) -> bool:
    around = "/" if override.field == "path" else None
    ours = as_text(override.value).strip(around)
    return theirs is not None and ours != as_text(theirs).strip(around)


def gives_way(override: Override, theirs: Value, definition: PipelineDefinition) -> bool:
    """Say whether an import drops an override: it is of no more use, or the source wins.

    An empty or faulty cell never wins, since it is likely to be back as it was tomorrow.
    """
    declared = definition.fields.get(override.field)
    is_faulty = is_spreadsheet_error(theirs) or (declared and fault_in(theirs, declared.check))
    is_beaten = override.field in definition.source.wins and not (is_blank(theirs) or is_faulty)
    return theirs is not None and (is_beaten or not differ(override, theirs))


def mark_of(value: Value) -> str:
    return digest(as_text(value))[:12]


def stamp_of(override: Override) -> str:
    """Return what changes with either side of a disagreement."""
    return mark_of([override.value, override.theirs])
