"""Says in words where failures cluster: on a version, a source file, a pipeline or a provider."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from jobs.models import Pipeline
from jobs.pipelines.bound import current, step_label
from jobs.sdk import FailureType
from jobs.sdk.codes import look_up
from repair.insights import tallies
from repair.insights.rates import LEAST_FAILURES, Rate, has_rate
from repair.insights.scope import Scope

CONVINCING = 15
COMMON = 0.2
"""A cause with this share is worth a sentence, even with nothing to compare it to."""
LOOKING_BACK = timedelta(days=28)
MOST_SAID = 5
CHECKS = ("missing_field", "too_long", "too_short", "invalid_field", "leftover_template")


class Cause(NamedTuple):
    pipeline_id: int
    step: str
    code: str
    field: str


class Row(NamedTuple):
    pipeline_id: int
    step: str
    code: str
    field: str
    version: int
    source: str
    dependency: str
    rerun: bool
    repeat: bool
    number: int


@dataclass(frozen=True)
class Cluster:
    on: str
    sentence: str
    failures: int
    link: str


def clusters_in(scope: Scope) -> list[Cluster]:
    """Return the clusters of failures, the largest first.

    The other pipelines count too, for comparison.
    """
    by = Row._fields[:-1]
    now, earlier = (
        [Row._make((*key, number)) for key, number in tallies.count(by, *times).items()]
        for times in [(scope.since, scope.until), (scope.since - LOOKING_BACK, scope.since)]
    )
    chosen = [r for r in now if scope.pipelines is None or r.pipeline_id in scope.pipelines]
    before = [r for r in earlier if scope.pipelines is None or r.pipeline_id in scope.pipelines]
    found = list(_on_providers(scope, chosen, before))
    pipelines = Pipeline.objects.defer("definition").in_bulk()
    first_tries = [[r for r in rows if not (r.rerun or r.repeat)] for rows in (now, earlier)]
    for cause in sorted(
        {Cause(*r[:4]) for r in chosen if r.code and has_rate(r.step) and not _is_providers(r)}
    ):
        found += _of_cause(scope, cause, pipelines[cause.pipeline_id], *first_tries)
    return sorted(found, key=lambda each: -each.failures)[:MOST_SAID]


def subjects_of(pipeline: Pipeline) -> str:
    """Return what a rate is a share of, as in "Towns pages"."""
    elsewhere = current(pipeline).site.runs_elsewhere
    return f"its runs in {pipeline.label}" if elsewhere else f"{pipeline.label} pages"


def stops(cause: Cause, pipeline: Pipeline) -> str:
    """Return the start of a sentence about a cause, as in "The title check rejects"."""
    if cause.code in CHECKS and cause.field:
        return f"The {current(pipeline).definition.label_of(cause.field).lower()} check rejects"
    return f"“{look_up(cause.code).label}” at {step_label(cause.step)} stops"


def _of_cause(
    scope: Scope, cause: Cause, pipeline: Pipeline, now: list[Row], earlier: list[Row]
) -> Iterator[Cluster]:
    """Yield the cluster, if any, that best explains a cause.

    It goes by pages on their first way through, so that neither retries nor repairs sway the rate.
    """
    same_step = [r for r in now if r.step == cause.step]
    own = [r for r in same_step if r.pipeline_id == cause.pipeline_id]
    whole = _rate(own, cause)
    if whole.hits < LEAST_FAILURES:
        return
    past = [r for r in earlier if r[:2] == cause[:2]]
    pages, said = subjects_of(pipeline), list[tuple[float, str, Rate, str, dict[str, object]]]()
    for number in sorted({r.version for r in own}):
        rate = _rate([r for r in own if r.version >= number], cause)
        usual = _rate([r for r in own + past if r.version < number], cause)
        words = f"{pages} since version {number}, up from {usual}"
        said.append((rate.rise_over(usual), "version", rate, words, {"from_version": number}))
    sources, everything = defaultdict[str, list[Row]](list), _rate(own + past, cause)
    for row in own:
        sources[row.source].append(row)
    for name in sorted(filter(None, sources)):
        rate = _rate(sources[name], cause)
        usual = everything - rate - _rate([r for r in past if r.source == name], cause)
        words = f"{pages} from {name}, against {usual} of the others"
        said.append((rate.rise_over(usual), "source", rate, words, {"source": name}))
    best = max(said, key=lambda each: each[0])
    if best[0] < CONVINCING:
        # On whichever field, since other pipelines have other fields.
        others = [r._replace(field=cause.field) for r in same_step if r[:2] != cause[:2]]
        best = _on_the_pipeline(pages, whole, _rate(past, cause), _rate(others, cause))
    strength, on, rate, words, which = best
    if strength >= CONVINCING:
        link = scope.link("failures", **cause._asdict(), **which)
        yield Cluster(on, f"{stops(cause, pipeline)} {rate} of {words}.", rate.hits, link)


def _on_the_pipeline(
    pages: str, rate: Rate, before: Rate, elsewhere: Rate
) -> tuple[float, str, Rate, str, dict[str, object]]:
    for usual, words in [
        (before, "up from {} before"),
        (elsewhere, "against {} in other pipelines"),
    ]:
        if (strength := rate.rise_over(usual)) >= CONVINCING:
            return strength, "pipeline", rate, f"{pages}, {words.format(usual)}", {}
    return CONVINCING if rate.share >= COMMON else 0, "pipeline", rate, pages, {}


def _on_providers(scope: Scope, now: list[Row], earlier: list[Row]) -> Iterator[Cluster]:
    def rate_of(rows: list[Row]) -> Rate:
        return sum((Rate(r.number if _is_providers(r) else 0, r.number) for r in rows), Rate())

    for name in sorted({r.dependency for r in now if _is_providers(r)}):
        rate = rate_of([r for r in now if r.dependency == name])
        before = rate_of([r for r in earlier if r.dependency == name])
        others = rate_of([r for r in now if r.dependency not in ("", name)])
        if rate.rise_over(before) >= CONVINCING:
            ending = f", up from {before} before"
        elif rate.rise_over(others) >= CONVINCING:
            ending = f", against {others} of those to other services"
        elif rate.share >= COMMON and rate.hits >= LEAST_FAILURES:
            ending = ""
        else:
            continue
        link = scope.link("failures", dependency=name)
        yield Cluster("provider", f"{rate} of the calls to {name} fail{ending}.", rate.hits, link)


def _is_providers(row: Row) -> bool:
    """Say whether the service is at fault, and not the page that it was sent."""
    of_a_service = (FailureType.TIMEOUT, FailureType.RATE_LIMIT, FailureType.DEPENDENCY)
    return bool(row.dependency and row.code) and look_up(row.code).type in of_a_service


def _rate(rows: list[Row], cause: Cause) -> Rate:
    return sum((Rate(r.number if r[1:4] == cause[1:] else 0, r.number) for r in rows), Rate())
