"""Weighs the harm that a pull would do to the pages that are there."""

from collections import Counter
from collections.abc import Collection, Iterator

from jobs.content.fields import is_internal
from jobs.intake.forecast import Forecaster
from jobs.intake.rows import Row
from jobs.models import Absence, Page, Pipeline, Visibility
from jobs.models.absence import reaches_readers
from jobs.pipelines.bound import current
from jobs.planning.work import last_imported
from jobs.values import is_blank

FEW_PAGES = 5
SMALL_SHARE = 0.1


class Brake(Forecaster):
    """It tries only the rows that have a page: a new one can harm none."""

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__(pipeline)
        absent = Absence.objects.filter(returned_at=None).values("page")
        self.pages = pipeline.pages.filter(reaches_readers(), imported=True).exclude(pk__in=absent)
        self.harm = Counter[str]()

    def see_row(self, row: Row, page: Page | None) -> None:
        if page and self.pages.filter(pk=page.pk).exists() and (harm := self._harm(row, page)):
            self.harm[harm] += 1

    def _harm(self, row: Row, page: Page) -> str:
        if row.held_back:
            return "hide"
        filled = (name for name, value in last_imported(page).items() if not is_blank(value))
        if any(is_blank(row.fields.get(name)) and not is_internal(name) for name in filled):
            return "empty a field of"
        was_stuck = page.jobs.newest().in_repair
        if (result := self.see_plan(self._changed(row, page), row.origin)) is None:
            return ""
        if result.problems:
            return "" if was_stuck or result.missing_output else "break"
        return (
            "hide"
            if page.visibility == Visibility.PUBLISHED and not result.content.indexable
            else ""
        )

    def reasons(self, lost: Collection[str], leaving: int) -> Iterator[str]:
        """Say why the pull must wait, given the fields that it has lost and the rows that left."""
        if lost:
            labels = ", ".join(f"“{current(self.pipeline).definition.label_of(n)}”" for n in lost)
            yield f"It has lost the column{'s' if len(lost) > 1 else ''} {labels}."
        harm, pages = +(Counter(remove=leaving) + self.harm), self.pages.count()
        if harm.total() > max(FEW_PAGES, SMALL_SHARE * pages):
            what = " and ".join(f"{verb} {count:,}" for verb, count in harm.most_common())
            yield f"Of the pipeline's {pages:,} pages, it would {what}."
