"""Renders templates for a step, and tells a field that a page lacks from a template's mistake."""

from dataclasses import dataclass, field
from functools import cached_property

from jobs.content import checks
from jobs.content.fields import STANDARD_LABELS
from jobs.errors import nearest
from jobs.models import Page
from jobs.pipelines import templates
from jobs.pipelines.bound import current
from jobs.pipelines.schema import PipelineDefinition
from jobs.sdk import StepError
from jobs.values import Fields

ROWS_LOOKED_AT = 200
MISSPELT_FROM = 0.75  # How alike "name" and "nmae" are.


@dataclass
class Templating:
    """Collects the fields that editors must supply, so that they are asked for all at once.

    An imported page has every column of its source, so a field that it lacks is the template's
    mistake. A proposal begins with no more than a title.
    """

    page: Page
    lacking: list[str] = field(default_factory=list)

    def render(self, name: str, source: str, fields: Fields) -> str:
        """Render a template, with a blank for each field to ask for. Call `check` afterwards."""
        while True:
            try:
                return templates.render(name, source, dict.fromkeys(self.lacking) | dict(fields))
            except templates.AbsentField as absent:
                if self.page.imported or not self._is_real(absent.name):
                    raise
                self.lacking.append(absent.name)
            except StepError:
                self.check()  # One of the blanks may be what it could not work with.
                raise

    def check(self) -> None:
        if self.lacking:
            label_of = self._definition.label_of
            raise StepError.of([checks.missing(name, label_of(name)) for name in self.lacking])

    def _is_real(self, name: str) -> bool:
        """Say whether the pipeline has such a field.

        It has if it declares it, or its imported pages have it. Before the first import, any name
        is taken for real unless it looks like a declared one, misspelt.
        """
        own = self._definition
        declared = [*STANDARD_LABELS, *own.required, *own.fields, *own.limits, *own.sensitive]
        if name in declared or self._columns:
            return name in declared or name in self._columns
        alike = (each for each in declared if abs(len(each) - len(name)) <= 1)
        return not nearest(name, alike, cutoff=MISSPELT_FROM)

    @cached_property
    def _definition(self) -> PipelineDefinition:
        return current(self.page.pipeline).definition

    @cached_property
    def _columns(self) -> set[str]:
        rows = Page.objects.filter(pipeline=self.page.pipeline_id, imported=True).order_by("-id")
        sources = rows.values_list("source", flat=True)[:ROWS_LOOKED_AT]
        return {name for source in sources for name in source}
