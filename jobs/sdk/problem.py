from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong, in a sentence for editors."""

    code: str
    message: str
    field: str = ""
    line: int | None = None
    page: int | None = None
    """The id of another page that the message names."""
