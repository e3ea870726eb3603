"""Says in words what a changed row changes, and which of that readers will not get."""

from collections.abc import Iterator
from operator import attrgetter

from jobs.content.fields import is_internal
from jobs.engine import work
from jobs.intake.report import Report
from jobs.intake.rows import Row
from jobs.models import Page
from jobs.models.blob import unpack
from jobs.models.override import overrides_of
from jobs.pipelines.schema import PipelineDefinition
from jobs.planning.disagreements import Comparison, differ, gives_way
from jobs.planning.work import last_imported
from jobs.values import Value, as_text

MOST_CHANGES = 100
LONGEST_QUOTED = 60


def describe(report: Report, row: Row, page: Page, definition: PipelineDefinition) -> None:
    before, said = last_imported(page), []
    for name in {**before, **row.fields}:
        old, new, label = before.get(name), row.fields.get(name), definition.label_of(name)
        if not is_internal(name) and as_text(old) != as_text(new):
            report.changed_fields[label] = report.changed_fields.get(label, 0) + 1
            is_short = max(len(as_text(old)), len(as_text(new))) <= LONGEST_QUOTED
            how = f"from {_quoted(old)} to {_quoted(new)}" if is_short else "has another text"
            said.append(f"{label} {how}")
    if said and len(report.changes) < MOST_CHANGES:
        report.changes.append(f"{page.title}: {'; '.join(said)}.")


def on_overrides(
    report: Report, row: Row, page: Page, definition: PipelineDefinition
) -> Iterator[str]:
    """Count what the row does to its page's corrections, and yield what a person should know."""
    if not (overrides := sorted(overrides_of(page.pk), key=attrgetter("field"))):
        return
    changed = work.changed_by(page, row.source)
    source = {**unpack(page.source)[0], **{name: row.source.get(name) for name in changed}}
    comparison = Comparison(definition, source, overrides)
    for each in overrides:
        theirs, label = comparison.theirs(each), definition.label_of(each.field)
        hidden = [name for name in comparison.changed_under(each) if name in changed]
        if gives_way(each, theirs, definition):
            report.retired += 1
            if differ(each, theirs):
                yield f"The source wins in “{label}”, so {each.author}'s edit of it is dropped."
        elif hidden:
            report.disagreements += 1
            what = "it still wins" if hidden[0] == each.field else f"“{label}” hides that"
            hid = definition.label_of(hidden[0])
            yield f"“{hid}” has changed, but {each.author}'s edit of {what}."


def _quoted(value: Value) -> str:
    return f"“{' '.join(as_text(value).split())}”" if as_text(value) else "nothing"
