"""A pipeline's rules for turning another generator's template calls into Markdown."""

from collections.abc import Callable
from operator import methodcaller

import regex

from jobs.content.field_checks import SECONDS_FOR_A_PATTERN
from jobs.content.fields import MAX_CHARACTERS
from jobs.content.leftovers import without_code
from jobs.errors import Refusal
from jobs.pipelines.source import SourceRules
from jobs.values import Fields, as_text

VARIABLE = regex.compile(r"\{\{-?\s*+([\w.]++)\s*+-?\}\}")
CHARACTERS_A_SECOND = 200_000


def rewritten(body: str, rules: SourceRules, fields: Fields) -> str:
    """Fill in the variables, then apply each rule in order. A file's own fields are `page.NAME`."""

    def value_of(call: regex.Match[str]) -> str:
        own = call[1].removeprefix("page.") if call[1].startswith("page.") else ""
        return rules.variables.get(call[1], as_text(fields[own]) if own in fields else call[0])

    if rules.variables:
        body = _replaced(VARIABLE, value_of, body, in_code=False)
    for number, rule in enumerate(rules.rewrite, 1):
        pattern = regex.compile(rule.find)
        try:
            body = _replaced(
                pattern, methodcaller("expand", rule.replace), body, in_code=rule.in_code
            )
        except TimeoutError:
            raise Refusal(
                f"The rewrite rule {number} takes too long on this text. Look for a call that is "
                "never closed."
            ) from None
    return body


def _replaced(
    pattern: regex.Pattern[str], by: Callable[[regex.Match[str]], str], text: str, *, in_code: bool
) -> str:
    seconds = SECONDS_FOR_A_PATTERN + len(text) / CHARACTERS_A_SECOND
    if not pattern.search(text, timeout=seconds, concurrent=True):
        return text
    prose, added = text if in_code else without_code(text), 0

    def replacement(found: regex.Match[str]) -> str:
        nonlocal added
        start = slice(found.start(), found.start() + 1)
        new = by(found) if prose[start] == text[start] else found[0]
        if len(text) + (added := added + len(new) - len(found[0])) > MAX_CHARACTERS:
            raise Refusal(f"The rewrite rules make it longer than {MAX_CHARACTERS:,} characters.")
        return new

    return pattern.sub(replacement, text, timeout=seconds, concurrent=True)
