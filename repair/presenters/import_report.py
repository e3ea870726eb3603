"""An import's report, as lines for a terminal."""

from collections.abc import Iterator

from jobs.intake.report import Report

MOST_CHANGES = 20


def lines_of(report: Report, *, dry_run: bool = False) -> Iterator[str]:
    yield from (*report.changes[:MOST_CHANGES], *report.notes)
    if fields := [f"{label} in {count:,}" for label, count in report.changed_fields.items()]:
        yield f"Rows have changed: {', '.join(fields)}."
    yield (
        f"{report.rows:,} rows: {report.created:,} created, {report.updated:,} updated, "
        f"{report.unchanged:,} unchanged, {report.skipped:,} skipped."
        + (" This was a dry run: nothing was changed." if dry_run else "")
    )
    if report.not_public or report.scheduled:
        yield f"Not public: {report.not_public:,}. Waiting for a date: {report.scheduled:,}."
    if report.disagreements or report.retired:
        yield (
            f"Corrections that hide a change: {report.disagreements:,}. "
            f"That give way to the source: {report.retired:,}."
        )
