"""Builds the pipeline's structured data from the page's fields, for the gates to see."""

import json

from jobs.content.fields import KEEPS_LETTERS, STRUCTURED_DATA
from jobs.pipelines.schema import STRUCTURE
from jobs.pipelines.structured_data import Builder, fields_in
from jobs.sdk import Outputs, Setup, StepContext, StepError, step
from jobs.steps.templating import Templating
from jobs.values import Fields

PAGE_URL = "page_url"


def _reads(setup: Setup) -> list[str]:
    names = fields_in(setup.pipeline.structured_data)
    return [KEEPS_LETTERS, *("path" if name == PAGE_URL else name for name in names)]


def _settings(setup: Setup) -> Fields:
    return {"shape": setup.pipeline.structured_data, "base_url": setup.site.base_url}


@step(
    STRUCTURE,
    label="Structured data",
    reads=_reads,
    writes=[STRUCTURED_DATA],
    settings=_settings,
    codes=["invalid_field", "template_error", "missing_field"],
    quick=True,
)
def structure(context: StepContext) -> Outputs:
    templating = Templating(context.host.page)
    builder = Builder(lambda text, fields: templating.render("structured data", text, fields))
    fields = {**context.fields, PAGE_URL: context.site.url_for(context.text("path"))}
    items = builder.build(context.settings["shape"], fields)
    templating.check()
    if builder.problems:
        raise StepError.of(builder.problems)
    return {STRUCTURED_DATA: json.dumps(items, ensure_ascii=False, indent=2) if items else ""}
