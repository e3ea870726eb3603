"""Lists what Mendery offers to other programs, one fact a line, and compares two such lists.

A line is a subject alone, or a subject, a verb and an object. Every line of a release must stay,
except that a `needs` line may go, and may not be added to a subject that the release had.

RELEASE=0.2 .venv/bin/pytest tests/released/offered/make.py
"""

from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).parent
NEEDS = " needs "


def released_facts(release: str) -> set[str]:
    return set((HERE / f"{release}.txt").read_text("utf-8").splitlines())


def broken_promises(released: set[str], current: Iterable[str]) -> list[str]:
    """Name each fact that has gone, and each demand that a caller of the release does not meet."""
    now = set(current)
    gone = [fact for fact in released - now if NEEDS not in fact]
    demands = [f for f in now - released if NEEDS in f and f.partition(NEEDS)[0] in released]
    return sorted([*(f"Gone: {f}" for f in gone), *(f"Newly required: {f}" for f in demands)])
