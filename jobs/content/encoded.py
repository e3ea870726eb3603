"""Reads values as exports encode them."""

import re
from contextlib import suppress
from html import unescape
from html.entities import html5
from urllib.parse import unquote

from jobs.values import Value

ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|([a-zA-Z][a-zA-Z0-9]*));")
ERRORS = (
    # Excel's and Google Sheets' own, then Excel's in German, French, Spanish, Italian and Dutch.
    "N/A REF! VALUE! DIV/0! NAME? NUM! NULL! SPILL! CALC! FIELD! BLOCKED! CONNECT! BUSY! UNKNOWN! "
    "PYTHON! GETTING_DATA ERROR! NV BEZUG! WERT! ZAHL! ÜBERLAUF! VALEUR! NOM? NOMBRE! NUL! N/D "
    "¡REF! ¡VALOR! ¡DIV/0! ¿NOMBRE? ¡NUM! ¡NULO! VALOR! NOME? NÚM! RIF! VALORE! N/B VERW! WAARDE! "
    "DEEL/0! NAAM? GETAL!"
)
SPREADSHEET_ERROR = re.compile(
    rf"#(?:{'|'.join(map(re.escape, ERRORS.split()))})|#{{5,}}|Err:5\d\d"
)


def decoded(text: str) -> str:
    """Undo the entities of a plain text, and the percent-encoding of one with no white space.

    "R&D" and "50%" are neither, and stay as they are.
    """
    if "%" in text and not re.search(r"\s|%(?![0-9A-Fa-f]{2})|%[01]", text):
        with suppress(UnicodeDecodeError):
            text = unquote(text, errors="strict")
    return without_entities(text)


def without_entities(text: str) -> str:
    return ENTITY.sub(lambda m: unescape(m[0]) if not m[1] or f"{m[1]};" in html5 else m[0], text)


def is_spreadsheet_error(value: Value) -> bool:
    return isinstance(value, str) and bool(SPREADSHEET_ERROR.fullmatch(value))
