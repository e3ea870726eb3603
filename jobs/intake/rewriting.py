"""A pipeline's rules for turning another generator's template calls into Markdown."""

import re
from collections.abc import Callable
from operator import methodcaller

from jobs.content.fields import MAX_CHARACTERS
from jobs.content.leftovers import without_code
from jobs.errors import Refusal
from jobs.pipelines.source import SourceRules
from jobs.values import Fields, as_text

VARIABLE = re.compile(r"\{\{-?\s*([\w.]+)\s*-?\}\}")


def rewritten(body: str, rules: SourceRules, fields: Fields) -> str:
    """Fill in the variables, then apply each rule in order. A file's own fields are `page.NAME`."""

    def value_of(call: re.Match[str]) -> str:
        own = call[1].removeprefix("page.") if call[1].startswith("page.") else ""
        return rules.variables.get(call[1], as_text(fields[own]) if own in fields else call[0])

    if rules.variables:
        body = _replaced(VARIABLE, value_of, body, in_code=False)
    for rule in rules.rewrite:
        pattern = re.compile(rule.find)
        body = _replaced(pattern, methodcaller("expand", rule.replace), body, in_code=rule.in_code)
    return body


def _replaced(
    pattern: re.Pattern[str], by: Callable[[re.Match[str]], str], text: str, *, in_code: bool
) -> str:
    if not pattern.search(text):
        return text
    prose, added = text if in_code else without_code(text), 0

    def replacement(found: re.Match[str]) -> str:
        nonlocal added
        start = slice(found.start(), found.start() + 1)
        new = by(found) if prose[start] == text[start] else found[0]
        if len(text) + (added := added + len(new) - len(found[0])) > MAX_CHARACTERS:
            raise Refusal(f"The rewrite rules make it longer than {MAX_CHARACTERS:,} characters.")
        return new

    return pattern.sub(replacement, text)
