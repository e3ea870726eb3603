"""What Prometheus reads. Each label comes from the set-up or the catalogue, never from a page."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from django.db.models import Min
from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from jobs.engine import leases, presence
from jobs.models import (
    Alert,
    AlertKind,
    Dependency,
    Grain,
    Job,
    Message,
    Pipeline,
    Presence,
    State,
    TokenUse,
)
from jobs.sdk.codes import CATALOGUE
from repair.insights import tallies
from repair.queries.counting import JobSet

Samples = Mapping[Any, float]


class Metrics(Collector):
    """Collects the metrics, all from the database, so any web process gives the same answer."""

    def collect(self) -> Iterable[Metric]:
        names = dict(Pipeline.objects.filter(is_task=False).values_list("id", "name"))
        return [*_jobs(names), *_attempts(names), *_operations()]


def _jobs(names: Mapping[int, str]) -> Iterator[Metric]:
    now, counts = timezone.now(), JobSet.everything().grouped("pipeline", "state")
    found = {(row["pipeline"], row["state"]): row["count"] for row in counts}
    states = {(names[p], s): found.get((p, s), 0) for p in names for s in State}
    yield _gauge("jobs", "Jobs in each state.", ["pipeline", "state"], states)

    oldest = dict(Job.objects.in_repair().values_list("pipeline").annotate(Min("stuck_at")))
    ages = {(names[p],): (now - oldest.get(p, now)).total_seconds() for p in names}
    yield _gauge("repair_oldest_seconds", "The longest stay in repair now.", ["pipeline"], ages)

    due = leases.takeable().aggregate(at=Min("due_at"))["at"] or now
    wait = {(): (now - due).total_seconds()}
    yield _gauge("due_oldest_seconds", "The longest wait for a worker now.", [], wait)


def _attempts(names: Mapping[int, str]) -> Iterator[Metric]:
    attempts, failures = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
    counts = tallies.count(["pipeline_id", "step", "code", "failure_class"], grain=Grain.EVER)
    for (pipeline, step, code, failure_class), count in counts.items():
        where = names[pipeline], step
        attempts[*where, "failed"] += count if code else 0
        attempts[*where, "succeeded"] += 0 if code else count
        if code:  # A system that runs elsewhere can report any code.
            failures[*where, code if code in CATALOGUE else "other", failure_class] += count
    for name, labels, samples in [
        ("attempts", ["outcome"], attempts),
        ("failures", ["code", "class"], failures),
    ]:
        family = CounterMetricFamily(
            f"mendery_{name}", f"{name.capitalize()} so far.", labels=["pipeline", "step", *labels]
        )
        yield _filled(family, samples)


def _operations() -> Iterator[Metric]:
    running = {(kind,): presence.present(kind).count() for kind in Presence.Kind}
    yield _gauge("processes", "Workers and schedulers that are running.", ["kind"], running)
    held = {(d.name,): int(d.held_at is not None) for d in Dependency.objects.all()}
    yield _gauge("dependency_held", "1 while it is on hold.", ["dependency"], held)
    kinds = Counter(Alert.objects.filter(cleared_at=None).values_list("kind", flat=True))
    yield _gauge("alerts", "Alerts that are open.", ["kind"], {(k,): kinds[k] for k in AlertKind})
    unsent = {(): Message.objects.filter(due_at__isnull=False).exclude(error="").count()}
    yield _gauge(
        "outbox_retrying", "Messages that have failed and will be tried again.", [], unsent
    )
    today = TokenUse.objects.filter(day=timezone.now().date()).select_related("pipeline")
    tokens = {(use.pipeline.name,): use.tokens for use in today}
    yield _gauge("model_tokens_today", "Tokens used today, in UTC.", ["pipeline"], tokens)


def _gauge(name: str, text: str, labels: Sequence[str], samples: Samples) -> Metric:
    return _filled(GaugeMetricFamily(f"mendery_{name}", text, labels=labels), samples)


def _filled(family: GaugeMetricFamily | CounterMetricFamily, samples: Samples) -> Metric:
    for labels, value in sorted(samples.items()):
        family.add_metric(list(map(str, labels)), value)
    return family
