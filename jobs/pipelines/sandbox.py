"""Keeps a Liquid template's time and memory small, whatever it and its fields hold.

python-liquid limits loops, output and assignments, but not what one range or filter makes.
"""

import re
import time
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

from liquid import BoundTemplate, Environment, RenderContext
from liquid.ast import Node
from liquid.builtin.expressions.primitive import RangeLiteral
from liquid.exceptions import LiquidError
from liquid.expression import Expression

from jobs.content.fields import MAX_CHARACTERS

SECONDS = 2
MOST_ITEMS = 100_000
MOST_COMPARED = 5000
MOST_DIGITS = 100
LONGEST_DATE = 1000


class Sandbox(Environment):
    loop_iteration_limit = MOST_ITEMS
    output_stream_limit = MAX_CHARACTERS
    local_namespace_limit = 2 * MAX_CHARACTERS

    def bounded(self, source: str) -> BoundTemplate:
        template = self.from_string(source)
        template.context_class = _Context
        for each in _ranges_in(template.nodes, RenderContext(template)):
            each.__class__ = _ShortRange
        return template


class _Context(RenderContext):
    @cached_property
    def deadline(self) -> float:
        return time.thread_time() + SECONDS

    def get(self, *arguments: Any, **options: Any) -> object:
        self._check_the_time()
        return super().get(*arguments, **options)

    def raise_for_loop_limit(self, length: int = 1) -> None:
        self._check_the_time()
        super().raise_for_loop_limit(length)

    def filter(self, name: str, token: Any) -> Callable[..., object]:
        return partial(self._apply, name, token, super().filter(name, token))

    def _apply(
        self, name: str, token: Any, run: Callable[..., Any], *given: Any, **more: Any
    ) -> Any:
        self._check_the_time()
        try:
            if (
                not _would_be_huge(name, *given)
                and _size(made := run(*given, **more)) <= MAX_CHARACTERS
            ):
                return made
        except (ArithmeticError, AssertionError, ValueError) as error:
            raise LiquidError(f"“{name}” cannot work on that value", token=token) from error
        raise LiquidError(f"“{name}” would make too large a value", token=token)

    def _check_the_time(self) -> None:
        if time.thread_time() > self.deadline:
            raise LiquidError(f"it takes more than {SECONDS} seconds", token=None)


class _ShortRange(RangeLiteral):
    __slots__ = ()

    def evaluate(self, context: RenderContext) -> range:
        numbers = super().evaluate(context)
        if numbers[MOST_ITEMS:]:
            raise LiquidError(f"a range has more than {MOST_ITEMS:,} numbers", token=self.token)
        return numbers


def _ranges_in(nodes: list[Node], context: RenderContext) -> Iterator[Expression]:
    left: list[Node | Expression] = [*nodes]
    while left:
        if isinstance(each := left.pop(), Node):
            left += [*each.children(context, include_partials=False), *each.expressions()]
        else:
            left += each.children()
            yield from [each] if isinstance(each, RangeLiteral) else []


def _would_be_huge(name: str, value: Any, *arguments: Any) -> bool:
    """Say whether one of the filters that can outgrow their input many times over would."""
    first = next((str(each) for each in arguments[:1] if isinstance(each, str | int | float)), "")
    items = len(value) if isinstance(value, list | tuple | range) else 1
    match name:
        case "join":
            return items * _size(arguments[:1]) > MAX_CHARACTERS + items
        case "replace":
            times = value.count(first) if isinstance(value, str) else _size(value) + items * 30
            return times * (_size(arguments[1:]) - len(first)) > MAX_CHARACTERS
        case "uniq":
            return items > MOST_COMPARED
        case "round":
            return bool(re.search(r"\d{3}|e", first, re.IGNORECASE))
        case "date":
            return _size([value, first]) > LONGEST_DATE or bool(re.search(r"%\D?\d{3}", first))
    return False


def _size(value: object) -> int:
    """Return about how many characters a value takes when it is printed."""
    match value:
        case str():
            return len(value)
        case int() if abs(value) >= 10**MOST_DIGITS:
            raise OverflowError
        case list() | tuple():
            return sum(map(_size, value)) or len(value)
        case dict():
            return _size([*value.items()])
    return 1
