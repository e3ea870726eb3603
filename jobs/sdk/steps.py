"""A step: a function, and what it declares about itself."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from pydantic import BaseModel

from jobs.sdk.connector import Connector
from jobs.sdk.context import StepContext
from jobs.sdk.errors import StepError
from jobs.values import Fields, Unstorable, Value, storable

if TYPE_CHECKING:
    from jobs.models import Job, Page
    from jobs.pipelines.schema import PipelineDefinition
    from jobs.planning.plan import Plan

DEFAULT_TIME_LIMIT = 60.0

Outputs: TypeAlias = Fields
EVERY_FIELD = "*"
"""Among what a step reads: all the fields that people can see."""


class Effect(StrEnum):
    """What a step does besides returning fields."""

    RESERVE_URL = "reserve_url"
    PUBLISH = "publish"
    UPDATE_SITEMAP = "update_sitemap"
    CALL_SERVICE = "call_service"
    WRITE_ELSEWHERE = "write_elsewhere"
    WRITE_WITH_MODEL = "write_with_model"
    """A pipeline that has such a step always needs a person's approval."""

    @property
    def label(self) -> str:
        return EFFECT_LABELS[self]


EFFECT_LABELS = {
    Effect.RESERVE_URL: "reserve a URL",
    Effect.PUBLISH: "publish the page",
    Effect.UPDATE_SITEMAP: "update the sitemap",
    Effect.CALL_SERVICE: "call another service",
    Effect.WRITE_ELSEWHERE: "write to another system",
    Effect.WRITE_WITH_MODEL: "write text with a model",
}

OUTSIDE_WRITES = frozenset({Effect.PUBLISH, Effect.WRITE_ELSEWHERE})


@dataclass(frozen=True)
class Setup:
    """What a declaration may depend on."""

    pipeline: "PipelineDefinition"
    site: Connector
    options: Fields
    """The pipeline's `step.NAME.options` table."""

    def resolve(self, declared: "Declared[T]") -> "T":
        return declared(self) if callable(declared) else declared


T = TypeVar("T")
Declared: TypeAlias = T | Callable[[Setup], T]
"""A value, or a function that works it out for one pipeline."""


@dataclass(frozen=True, kw_only=True)
class Step:
    name: str
    run: Callable[[StepContext], Outputs]
    label: str = ""
    reads: Declared[Collection[str]] = ()
    consults: Declared[Collection[str]] = ()
    """Fields that it sees too, but whose change is not worth running it again for."""
    writes: Declared[Collection[str]] = ()
    """A name that starts with `_` is for later steps only: nobody can import or override it."""
    settings: Declared[Fields] = lambda setup: setup.options
    options_class: type[BaseModel] | None = None
    """Checks a pipeline's options for it when the pipeline is saved."""
    effects: Collection[Effect] = ()
    dependency: Declared[str] = ""
    codes: Collection[str] = ()
    time_limit: float = DEFAULT_TIME_LIMIT
    """Seconds. A step with more than the default is slow, and keeps out of the editors' slot."""
    quick: bool = False
    """It takes milliseconds and calls nothing, so it may be recorded with its neighbours."""
    carries_over: bool = True
    """False for a step that must run again in every run."""
    safe_to_repeat: bool = True
    reconcile: Callable[[StepContext], Outputs | None] | None = None
    """After an unknown outcome: the outputs if the effect happened, None if it did not."""

    # The standard steps use these. They are not part of the public interface.
    needless_with: Collection[str] = ()
    """It writes only what nobody else has, and is left out once a person or the source gives one
    of these."""
    has_work: Callable[[Fields], bool] | None = None
    """Given the fields that it reads. If not, it is left out."""
    heeds_dry_run: bool = False
    """It has effects, but can be previewed all the same."""
    still_fresh: Callable[["Page", Fields], bool] | None = None
    """A further condition for freshness, given the fields in force after the step."""
    prepare: Callable[[StepContext, "Job"], object] | None = None
    """Runs in the transaction that puts the attempt on record. Its result is `prepared`."""
    not_before: Callable[["Plan"], datetime] | None = None
    """Until then the job waits, for its site to report something that makes the step needless."""


def checked_outputs(outputs: object, label: str, writes: Collection[str]) -> Fields:
    try:
        if not isinstance(outputs, Mapping):
            raise Unstorable("is not a mapping of field names to values")
        copy: Fields = storable(outputs)
    except Unstorable as error:
        message = f"The result of “{label}” {error}."
        raise StepError("unstorable_output", message, uncertain=True) from error
    if extra := sorted(set(copy) - set(writes)):
        message = f"“{label}” wrote {', '.join(extra)}, which it did not declare."
        raise StepError("undeclared_output", message, uncertain=True)
    return copy


def fields_read(reads: Collection[str], fields: Fields) -> dict[str, Value]:
    visible = [name for name in fields if not name.startswith("_")] if EVERY_FIELD in reads else []
    return {name: fields[name] for name in (*reads, *visible) if name in fields}
