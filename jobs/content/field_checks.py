"""Checks a field's value against the kind and the range that its pipeline gives it."""

from decimal import Decimal
from typing import TypedDict

import regex

from jobs.content import dates, numbers
from jobs.errors import did_you_mean
from jobs.values import Value, as_text, is_web_address

MOST_CHOICES_NAMED = 10
SECONDS_FOR_A_PATTERN = 1


class Check(TypedDict, total=False):
    type: str
    choices: list[str]
    pattern: str
    min: float | str
    max: float | str
    help: str


def fault_in(value: Value, check: Check) -> str:
    """Return what is wrong with a value, in words that follow its field's label, or ""."""
    items = value if isinstance(value, list) else [value]
    texts = filter(None, (as_text(item).strip() for item in items))
    return next((f"is “{t[:60]}”, {why}" for t in texts if (why := _why_not(t, check))), "")


def _why_not(text: str, check: Check) -> str:
    kind, choices = check.get("type"), check.get("choices")
    if kind == "url" and not is_web_address(f"https://site{text}" if text[0] == "/" else text):
        return "which is not an address. It must start with https://, or with / for this site."
    if choices and text not in choices:
        named = ", ".join(
            choices[:MOST_CHOICES_NAMED] + (["…"] if choices[MOST_CHOICES_NAMED:] else [])
        )
        return f"which is not one of its choices: {named}.{did_you_mean(text, choices)}"
    if "pattern" in check and not _fits(text, check["pattern"]):
        return f"which does not have the right form. {check.get('help') or check['pattern']}"
    return _out_of_range(text, check) if kind in ("number", "date") else ""


def _fits(text: str, pattern: str) -> bool:
    try:
        return bool(regex.fullmatch(pattern, text, timeout=SECONDS_FOR_A_PATTERN))
    except TimeoutError:
        return False


def _out_of_range(text: str, check: Check) -> str:
    least, most = check.get("min"), check.get("max")
    if check["type"] == "date":
        if not (day := dates.moment_of(text)[:10]):
            return "which is not a date such as 2027-03-31."
        too_low, too_high = (
            least is not None and day < str(least),
            most is not None and day > str(most),
        )
    else:
        if not (spelt := numbers.read(text, ".")):
            return "which is not a number such as 1234.5."
        too_low = least is not None and Decimal(spelt) < Decimal(str(least))
        too_high = most is not None and Decimal(spelt) > Decimal(str(most))
    if too_low:
        return f"and may not be {'before' if check['type'] == 'date' else 'less than'} {least}."
    return (
        f"and may not be {'after' if check['type'] == 'date' else 'more than'} {most}."
        if too_high
        else ""
    )
