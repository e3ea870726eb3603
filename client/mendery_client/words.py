"""Turns names in code into words for editors, and any text into text that Mendery can store."""

import hashlib
import re
from collections.abc import Iterable

LONGEST_SENTENCE = 1000
UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def words_of(name: str) -> list[str]:
    """Split `apiKey`, `api_key` and `API-Key` alike."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def label_of(name: str) -> str:
    return " ".join(words_of(name)).capitalize() or name


def task_label(name: str) -> str:
    return label_of(name.rpartition(".")[2])


def listed(labels: Iterable[str]) -> str:
    *others, last = dict.fromkeys(labels)
    return f"{', '.join(others)} and {last}" if others else last


def storable(text: str, longest: int = LONGEST_SENTENCE) -> str:
    text = UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
