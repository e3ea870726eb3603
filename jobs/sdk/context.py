"""Everything that a running step can see and do."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from jobs.sdk.connector import Connector
from jobs.values import Fields, Value, as_text

if TYPE_CHECKING:
    from jobs.models import Job, Page


@dataclass(frozen=True)
class Wish:
    """Something that only one page can have, and that a step goes on as if its page had."""

    grant: Callable[[Sequence[tuple["Page", Any]]], Collection[int]]
    """It takes what some locked pages want, and returns the ids of those that have it now."""
    wanted: Any


class Host(Protocol):
    """The engine, as the standard steps see it. Not part of the public interface."""

    dry_run: bool
    """The step is being tried for an editor who is typing, and must write nothing."""

    presumes: bool
    """Its `wish` is weighed for a whole group at once, which costs less than looking first."""

    @property
    def page(self) -> "Page":
        """The page as of the last transaction."""

    def transaction(self) -> AbstractContextManager["Job"]:
        """Lock the page and the job, provided that the lease and the plan still hold."""

    def on_record(self, work: Callable[["Job"], None]) -> None:
        """Do `work` in the transaction that records this attempt's outcome."""

    def wish(self, wish: Wish) -> None:
        """Have a wish granted as this attempt is recorded, or else run the step again."""

    def check_lease(self) -> None:
        """Raise if the job has been taken from this worker."""

    def report(self, fraction: float | None, note: str) -> None: ...


@dataclass
class StepContext:
    fields: Fields
    """The values in force of the fields that the step reads. Absent ones are left out."""
    settings: Fields
    page_key: str
    correlation_id: str
    """Send it with outgoing requests, so that both sides' logs can be matched."""
    idempotency_key: str
    """The same for as long as the page, the step and its input are."""
    site: Connector
    host: Host
    beneath: Fields = field(default_factory=dict)
    """For a field that the step both reads and writes: the value under a person's override."""
    repeat_allowed: bool = False
    """A person was told that the last outcome is unknown, and chose to run the step again."""
    warnings: list[str] = field(default_factory=list)
    usage: dict[str, Value] = field(default_factory=dict)
    """What the step used of a paid service. It goes on the attempt, even on one that fails."""
    prepared: Any = None

    def text(self, name: str) -> str:
        return as_text(self.fields.get(name)).strip()

    def original(self, name: str) -> Value:
        """Return the field as it would be without an override: what to derive its output from."""
        return self.beneath.get(name, self.fields.get(name))

    def warn(self, message: str) -> None:
        """Tell editors of something that does not stop the job."""
        self.warnings.append(message)

    def progress(self, fraction: float | None = None, note: str = "") -> None:
        """Show on the job page how far the step is, from 0 to 1. Cheap to call often."""
        self.host.report(fraction, note)
