"""A system with a pipeline of its own, whose failed tasks are repaired here."""

from collections.abc import Callable
from typing import Annotated, NoReturn, Self

from pydantic import Field, model_validator

from jobs.sdk import Connector, Document, SiteOptions, StepError, connector, secret
from jobs.sdk.signed import Receiver


class ExternalOptions(SiteOptions, Receiver):
    """With no `url`, the system collects its re-runs."""

    url: Annotated[str, *Receiver.model_fields["url"].metadata] = ""
    secret_env: Annotated[str, *Receiver.model_fields["secret_env"].metadata] = ""
    report_within_hours: Annotated[float, Field(gt=0, le=24 * 365)] = 24

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if bool(self.url) != bool(self.secret_env):
            raise ValueError("must have both url and secret_env, or neither")
        return self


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
        if self.options.url:
            secret(self.options.secret_env)
