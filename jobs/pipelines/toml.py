"""Reads and writes the TOML in which people describe sites and pipelines."""

import json
import tomllib
from datetime import date, time
from pathlib import Path
from typing import Any

import tomli_w

from jobs.errors import Refusal
from jobs.text import read_text
from jobs.values import Fields, Unstorable, storable


def read(path: Path) -> dict[str, Any]:
    return loads(read_text(path), path.name)


def loads(text: str, name: str = "This") -> dict[str, Any]:
    try:
        return dict(storable(json.loads(json.dumps(tomllib.loads(text), default=_iso))))
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"{name} is not valid TOML: {error}.") from error
    except Unstorable as error:
        raise Refusal(f"{name} {error}.") from error


def dumps(table: Fields) -> str:
    return tomli_w.dumps(table, multiline_strings=True)


def _iso(value: date | time) -> str:
    return value.isoformat()
