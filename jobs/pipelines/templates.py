"""A pipeline's Liquid templates. Values are put in as they are, and never run in their turn."""

from functools import lru_cache

from liquid import BoundTemplate, FalsyStrictUndefined, RenderContext
from liquid.exceptions import LiquidError, UndefinedError
from liquid.filter import string_filter, with_context

from jobs.content.fields import KEEPS_LETTERS, is_internal
from jobs.content.paths import slug
from jobs.errors import did_you_mean
from jobs.pipelines.sandbox import Sandbox
from jobs.sdk import StepError
from jobs.values import Fields, is_blank


class AbsentField(StepError):
    """A template prints a field that the page does not have, and that a person could type."""

    def __init__(self, name: str, message: str, *, template: str) -> None:
        super().__init__("template_error", message, field=template)
        self.name = name


class _Optional(FalsyStrictUndefined):
    """An absent field, which may be tested with `if` or given a `default`, but not printed."""

    force_liquid_default = True


@with_context
@string_filter
def _slug(text: str, *, context: RenderContext) -> str:
    return slug(text, keeps_letters=bool(context.resolve(KEEPS_LETTERS, default=False)))


_LIQUID = Sandbox(undefined=_Optional)
_LIQUID.add_filter("slug", _slug)


@lru_cache(maxsize=256)
def _parse(source: str) -> BoundTemplate:
    return _LIQUID.bounded(source)


def check(source: str) -> str:
    """Raise ValueError for a template that no page could render."""
    try:
        filters = _parse(source).filter_names(include_partials=False)
    except LiquidError as error:
        raise ValueError(f"is not valid Liquid: {_describe(error)}") from error
    for name in filters:
        if name not in _LIQUID.filters:
            raise ValueError(
                f"uses the unknown filter “{name}”.{did_you_mean(name, _LIQUID.filters)}"
            )
    return source


@lru_cache(maxsize=256)
def variables(source: str) -> tuple[str, ...]:
    return tuple(_parse(source).global_variables(include_partials=False))


def call(name: str, filters: str = "") -> str:
    """Write the Liquid that prints a field, quoting its name if need be.

    Liquid would read 2024 as a number, and `empty` as a word of its own.
    """
    plain = name.isidentifier() and name not in ("true", "false", "nil", "null", "empty", "blank")
    return "{{ " + (name if plain else f'["{name}"]') + filters + " }}"


def render(name: str, source: str, fields: Fields) -> str:
    # In Liquid "" is true. An empty cell is passed as nil, so that {% if column %} means "filled".
    values = {field: None if is_blank(value) else value for field, value in fields.items()}
    try:
        return _parse(source).render(values).strip()
    except UndefinedError as error:
        variable = error.token.value if error.token else error.message
        message = f"The {name} template uses “{variable}”, which this page does not have."
        if _could_be_typed(variable, source, fields):
            raise AbsentField(str(variable), message, template=name) from error
        raise StepError("template_error", message, field=name) from error
    except LiquidError as error:
        message = f"The {name} template cannot be rendered: {_describe(error)}."
        raise StepError("template_error", message, field=name) from error


def _could_be_typed(variable: object, source: str, fields: Fields) -> bool:
    """Say whether text would do for an undefined variable. It would not for `author.name`."""
    uses = _parse(source).global_variable_segments(include_partials=False)
    name = str(variable)
    return [name] in uses and name not in fields and not is_internal(name)


def _describe(error: LiquidError) -> str:
    token = error.token
    if token is None or token.start_index < 0:
        return str(error.message)
    line = token.source.count("\n", 0, token.start_index) + 1
    return f"{error.message} (line {line})"
