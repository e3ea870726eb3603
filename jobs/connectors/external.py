"""A system with a pipeline of its own, whose failed tasks are repaired here."""

from collections.abc import Callable
from typing import Annotated, NoReturn

from pydantic import Field

from jobs.sdk import Connector, Document, SiteOptions, StepError, connector, secret
from jobs.sdk.signed import Receiver


class ExternalOptions(SiteOptions, Receiver):
    report_within_hours: Annotated[float, Field(gt=0, le=24 * 365)] = 24


@connector
class ExternalSystem(Connector):
    kind = "external"
    options_class = ExternalOptions
    runs_elsewhere = True
    options: ExternalOptions

    def publish(self, document: Document, guard: Callable[[], None]) -> NoReturn:
        raise StepError("misconfigured", f"{self.name} takes no pages.")

    def look_up(self, document: Document) -> None:
        return None

    def check(self) -> None:
        secret(self.options.secret_env)
