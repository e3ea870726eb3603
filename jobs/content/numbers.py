"""Reads numbers as people write them, with a decimal point or a decimal comma."""

import re
from decimal import Decimal

from jobs.content.dates import Ambiguous

EXPONENT = re.compile(r"-?\d([.,]\d+)?[eE][+-]?\d\d?", re.ASCII)
MARKS = (".", ",")


def read(text: str, mark: str = "", *, commas_are_likely: bool = False) -> str:
    """Read a number, and return it with a point and no grouping, as in 1234.50.

    Return "" for what is not a number.
    """
    text = text.strip().replace("\u2212", "-")
    if EXPONENT.fullmatch(text):
        return f"{Decimal(text.replace(',', '.')):f}"
    readings = {each: found for each in ([mark] if mark else MARKS) if (found := _with(each, text))}
    # 1.234 is taken as it stands, unless the file may come from where a point groups thousands.
    if len(set(readings.values())) > 1 and ("," in text or commas_are_likely):
        raise Ambiguous(" or ".join(readings.values()))
    return next(iter(readings.values()), "")


def _with(mark: str, text: str) -> str:
    between = rf"[{'.' if mark == ',' else ','} \xa0\u202f'’]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{between}\d{{3}})+"
    found = re.fullmatch(rf"(?:(-)|\+)?({whole})?(?:[{mark}](\d+))?", text, re.ASCII)
    if not (found and (found[2] or found[3])):
        return ""
    digits = re.sub(r"\D", "", found[2] or "0")
    return f"{found[1] or ''}{digits}" + (f".{found[3]}" if found[3] else "")
