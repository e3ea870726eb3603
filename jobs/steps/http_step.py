"""A step in any language: the fields go to a URL, and the reply holds the outputs."""

from urllib.parse import urlsplit

from jobs.pipelines.base_schema import FieldName
from jobs.sdk import Effect, Outputs, Setup, StepContext, step
from jobs.sdk.signed import Receiver, json_of


class HttpOptions(Receiver):
    reads: list[FieldName]
    writes: list[FieldName] = []

    @property
    def service(self) -> str:
        return (urlsplit(self.url).hostname or "")[:60]


def _options(setup: Setup) -> HttpOptions:
    return HttpOptions.model_validate(setup.options)


@step(
    "http",
    options_class=HttpOptions,
    reads=lambda setup: _options(setup).reads,
    writes=lambda setup: _options(setup).writes,
    effects=[Effect.CALL_SERVICE],
    dependency=lambda setup: _options(setup).service,
    codes=["content_refused", "auth_failed", "dependency_unavailable", "rate_limited"],
)
def call_url(context: StepContext) -> Outputs:
    options = HttpOptions.model_validate(context.settings)
    data = {"key": context.page_key, "fields": {n: context.original(n) for n in context.fields}}
    reply = options.send(
        options.service, "step.run", data, context.idempotency_key, context.correlation_id
    )
    return json_of(options.service, reply)
