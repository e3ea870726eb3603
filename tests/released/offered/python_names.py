"""Lists the names and arguments of `jobs.sdk` and of the Celery client."""

import ast
import dataclasses
import dis
import inspect
import pkgutil
from collections.abc import Callable, Iterator
from enum import Enum
from importlib import import_module
from logging import Logger
from types import ModuleType
from typing import TypeVar

from pydantic import BaseModel

import jobs.sdk

CLIENT = "mendery_client"
# The SDK's own text says that these are not part of the public interface.
FOR_THE_ENGINE = {"Host", "needless_with", "heeds_dry_run", "still_fresh", "prepare", "not_before"}


def python_facts() -> Iterator[str]:
    modules = ["jobs.sdk", *(m.name for m in pkgutil.walk_packages(jobs.sdk.__path__, "jobs.sdk."))]
    for label, name in [*zip(modules, modules, strict=True), (CLIENT, CLIENT)]:
        module = import_module(name)
        for each in _names_in(module):
            yield from _describe(f"python {label}.{each}", getattr(module, each))


def _is_public(name: str) -> bool:
    return not name.startswith("_") and name not in FOR_THE_ENGINE


def _names_in(module: ModuleType) -> list[str]:
    """Return the names that a module defines or lists in `__all__`, without its other imports."""
    nodes = ast.walk(ast.parse(inspect.getsource(module)))
    imported = {(n.asname or n.name) for n in nodes if isinstance(n, ast.alias)}
    defined = [
        name
        for name, value in vars(module).items()
        if name not in imported and not isinstance(value, ModuleType | TypeVar | Logger)
    ]
    return list(filter(_is_public, [*defined, *getattr(module, "__all__", [])]))


def _describe(subject: str, value: object) -> Iterator[str]:
    yield subject
    if inspect.isclass(value):
        yield from _class_facts(subject, value)
    elif inspect.isroutine(value):
        yield from _parameter_facts(subject, value)


def _class_facts(subject: str, kind: type) -> Iterator[str]:
    own = [base for base in kind.__mro__ if base.__module__.startswith(("jobs.", CLIENT))]
    if issubclass(kind, Enum):
        for member in kind:
            yield f"{subject}.{member.name}"
            if isinstance(member, str):
                yield f"{subject}.{member.name} is {member.value}"
    elif dataclasses.is_dataclass(kind) or issubclass(kind, BaseModel) or _assigned(own):
        yield from _parameter_facts(subject, kind)
    for base in kind.__mro__[1:]:
        if base in own or base is Exception:
            yield f"{subject} extends {base.__name__}"
    for name in getattr(kind, "__abstractmethods__", ()):
        yield f"{subject} needs the method {name}"
    declared = [name for base in own for name in (*vars(base), *inspect.get_annotations(base))]
    for name in filter(_is_public, {*declared, *_assigned(own)} - {"model_config"}):
        yield from _describe(f"{subject}.{name}", _method(kind, name))


def _method(kind: type, name: str) -> object:
    """Return the method of that name, or None for a field, even one whose default is a function."""
    is_field = name in getattr(kind, "__dataclass_fields__", ())
    return None if is_field or not inspect.isroutine(found := getattr(kind, name, None)) else found


def _assigned(classes: list[type]) -> set[str]:
    """Return the attributes that the classes' constructors set."""
    constructors = filter(inspect.isfunction, (vars(each).get("__init__") for each in classes))
    steps = (step for each in constructors for step in dis.get_instructions(each))
    return {step.argval for step in steps if step.opname == "STORE_ATTR"}


def _parameter_facts(subject: str, function: Callable[..., object]) -> Iterator[str]:
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, each in enumerate(parameters, 1):
        if each.kind is each.VAR_POSITIONAL:
            yield f"{subject} takes any more arguments from position {position}"
        elif each.kind is each.VAR_KEYWORD:
            yield f"{subject} takes any more keywords"
        elif _is_public(each.name):
            if each.kind is not each.POSITIONAL_ONLY:
                yield f"{subject} takes {each.name}"
            if each.kind is not each.KEYWORD_ONLY:
                yield f"{subject} takes {each.name} at position {position}"
            if each.default is each.empty:
                yield f"{subject} needs {each.name}"
