"""Turns pydantic's errors into sentences that name the key as it was written."""

from collections.abc import Iterable, Sequence
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from jobs.errors import Refusal, did_you_mean

Model = TypeVar("Model", bound=BaseModel)


def parse(model: type[Model], data: object, where: str = "", beside: Iterable[str] = ()) -> Model:
    """Validate `data`, or refuse it with all its faults. `beside` are other keys of its table."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        faults = [_sentence(fault, model, where, beside) for fault in error.errors()]
        raise Refusal("\n".join(faults)) from error


def _sentence(
    fault: ErrorDetails, model: type[BaseModel], where: str, beside: Iterable[str]
) -> str:
    *table, last = [str(part) for part in fault["loc"] if part != "[key]"] or [""]
    key = ".".join(filter(None, [where, *table, last]))
    match fault["type"]:
        case "extra_forbidden":
            known = [*_keys_at(model, table), *beside]
            return f"Unknown key “{key}”.{did_you_mean(last, known, cutoff=0)}"
        case "missing":
            return f"“{key}” is missing."
        case "value_error":
            problem = str(fault["ctx"]["error"])
        case "model_type" | "dict_type":
            problem = "should be a table"
        case _:
            problem = fault["msg"].removeprefix("Input ").removeprefix("String ")
    return f"“{key}” {problem}" + ("" if problem.endswith("?") else ".")


def _keys_at(model: type[BaseModel], location: Sequence[str]) -> list[str]:
    kind: Any = model
    for part in location:
        is_container = get_origin(kind) in (dict, list)
        kind = get_args(kind)[-1] if is_container else kind.model_fields[part].annotation
        kind = get_args(kind)[0] if get_origin(kind) is UnionType else kind  # An optional table.
    return list(kind.model_fields)
