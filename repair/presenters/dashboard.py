"""The dashboard's figures as charts and tables, each with a link to its jobs."""

from datetime import datetime
from typing import Any

from django.template.defaultfilters import pluralize

from jobs.models import Decision, State
from jobs.pipelines.bound import step_label
from jobs.pipelines.gates import step_name_of
from jobs.sdk.codes import look_up
from repair.insights.clusters import clusters_in
from repair.insights.figures import AGES, ANY, MOST_CODES, Figures
from repair.insights.rates import Rate, has_rate
from repair.insights.scope import Scope
from repair.presenters.charts import Bar, BarChart, LineChart, Point, laid_out
from repair.presenters.status import STATUSES
from repair.queries.drilldown import MOST_RETRIES

CLASSES = {
    "permanent": ("Permanent: needs a change", "bad"),
    "transient": ("Transient: may pass by itself", "warn"),
    "unknown": ("Unknown", "quiet"),
}


def dashboard_context(scope: Scope) -> dict[str, Any]:
    figures = Figures(scope)
    return {
        "scope": scope,
        "clusters": clusters_in(scope),
        "attempts": sum(figures.by_step.values(), Rate()),
        "failed_jobs": figures.failed_jobs[ANY],
        "failures_link": scope.link("failures"),
        "backlog": _backlog(figures),
        "first_repairs": figures.first_repairs,
        "first_repairs_link": scope.link("first_repairs", worked=True),
        "closings": [
            (
                "Repaired" if state == State.COMPLETED else "Abandoned",
                spread,
                scope.link("closed", state=state),
            )
            for state, spread in figures.time_to_close.items()
        ],
        "charts": [
            _steps(figures),
            _codes(figures),
            _classes(figures),
            _dependencies(figures),
            _retries(figures),
        ],
        "age_labels": list(AGES),
        "ages": _ages(figures),
        "gates": [
            {
                "label": step_label(step_name_of(gate)),
                "health": health,
                "link": scope.link("reviews", gate=gate),
                "changes_link": scope.link("reviews", gate=gate, decision=Decision.CHANGES),
                "hasty_link": scope.link("reviews", gate=gate, hasty=True),
            }
            for gate, health in figures.gates.items()
        ],
    }


def _failures(
    figures: Figures, group: tuple[str, str], label: str, size: float, attempts: str, tone: str
) -> Bar:
    """Make a bar of failed attempts, which also says how many jobs its link lists."""
    jobs, link = figures.failed_jobs[group], figures.scope.link("failures", **dict([group]))
    value = f"{attempts} in {jobs:,} job{pluralize(jobs)}" if jobs else attempts
    return Bar(label, size, value, link, tone)


def _of(rate: Rate) -> str:
    return f"{rate} · {rate.hits:,} of {rate.tried:,}"


def _steps(figures: Figures) -> BarChart:
    bars = (
        _failures(figures, ("step", step), step_label(step), rate.share, _of(rate), "bad")
        for step, rate in figures.by_step.items()
        if rate.hits and has_rate(step)
    )
    sound = [step_label(step) for step, rate in figures.by_step.items() if not rate.hits]
    note = "Attempts that failed." + (f" None did at {', '.join(sound)}." if sound else "")
    return BarChart("Failure rate by step", note, laid_out(bars))


def _codes(figures: Figures) -> BarChart:
    bars = (
        _failures(figures, ("code", code), look_up(code).label, count, f"{count:,}", "busy")
        for code, count in figures.by_code.most_common(MOST_CODES)
    )
    more = len(figures.by_code) - MOST_CODES
    note = "Failed attempts." + (f" Less common codes left out: {more}." if more > 0 else "")
    return BarChart("Top errors", note, laid_out(bars))


def _classes(figures: Figures) -> BarChart:
    counts = figures.by_class
    bars = (
        _failures(figures, ("failure_class", name), label, counts[name], f"{counts[name]:,}", tone)
        for name, (label, tone) in CLASSES.items()
        if counts
    )
    return BarChart("Permanent against transient", "Failed attempts.", laid_out(bars))


def _dependencies(figures: Figures) -> BarChart:
    bars = (
        _failures(figures, ("dependency", name), name, rate.hits, _of(rate), "warn")
        for name, rate in figures.by_dependency.items()
    )
    note = "Attempts that called a site or a service, and failed."
    return BarChart(
        "Errors by dependency", note, laid_out(bars), "Nothing was called in this period."
    )


def _retries(figures: Figures) -> BarChart:
    counts, words = figures.retries, {0: "None", MOST_RETRIES: f"{MOST_RETRIES} or more"}
    bars = (
        Bar(
            words.get(n, str(n)),
            counts[n],
            f"{counts[n]:,}",
            figures.scope.link("retries", retries=n),
        )
        for n in range(max(counts, default=-1) + 1)
    )
    note = "Jobs opened in this period, by their automatic retries."
    return BarChart("Retries", note, laid_out(bars), "No job was opened in this period.")


def _backlog(figures: Figures) -> LineChart:
    scope, (start, _), (end, _) = figures.scope, figures.backlog[0], figures.backlog[-1]

    def point(at: datetime, count: int) -> Point:
        local = at.astimezone(scope.zone)
        share = (at - start) / (end - start) if end > start else 1
        link = scope.link("backlog", since=None, until=at)
        return Point(f"{local.day} {local:%b %H:%M}", count, link, share)

    return LineChart([point(*pair) for pair in figures.backlog])


def _ages(figures: Figures) -> list[tuple[str, list[tuple[int, str, str]]]]:
    """Return for each status and age the count, its link, and the width of its bar."""
    most = max((count for counts in figures.ages.values() for count in counts), default=0) or 1
    return [
        (
            STATUSES[state].words,
            [
                (
                    count,
                    figures.scope.link("age", state=state, since=since, until=until),
                    f"{max(100 * count / most, 2):.1f}%",
                )
                for count, (since, until) in zip(counts, figures.age_bands, strict=True)
            ],
        )
        for state, counts in figures.ages.items()
    ]
