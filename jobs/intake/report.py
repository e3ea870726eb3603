from dataclasses import dataclass, field


@dataclass
class Report:
    rows: int = 0
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: int = 0
    gone: int = 0
    """Pages that were imported before and are not among the rows."""
    returned: int = 0
    """Rows that had gone or were not public, and are back."""
    set_aside: int = 0
    """Rows with a value that was set aside, and that stays so until someone picks it up."""
    not_public: int = 0
    """Rows that their source holds back. Each is skipped, or stops its page's job."""
    scheduled: int = 0
    """New and changed rows that will wait for their date."""
    disagreements: int = 0
    """Corrections that hide a change of this import, and differ from it."""
    retired: int = 0
    """Corrections that are dropped, since the source now agrees with them or wins."""
    changed_fields: dict[str, int] = field(default_factory=dict)
    """For each field's label, the rows in which it has changed."""
    changes: list[str] = field(default_factory=list)
    """What has changed in the first of those rows, in a sentence each."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Example:
    """One row, and what becomes of it."""

    verdict: str
    origin: str
    title: str
    detail: str
