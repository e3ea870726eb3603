"""What is wrong right now, apart from rates. Each function yields a condition for each incident."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import Min, Q
from django.db.models.functions import Now
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone

from jobs.engine import presence
from jobs.models import Alert, AlertKind, Dependency, Job, Pipeline, Presence, Upload
from jobs.models.states import IN_REPAIR, MOVING
from jobs.pipelines.bound import current
from jobs.sdk.codes import CATALOGUE
from jobs.values import Fields
from repair.queries.counting import JobSet
from repair.queries.drilldown import Figure
from repair.queries.pulls import UNDER_WAY, pulled_pipelines, pulls_of

WORKERS_START_WITHIN = timedelta(minutes=1)


@dataclass(frozen=True)
class Condition:
    key: str
    kind: AlertKind
    message: str
    link: str = ""
    pipeline_id: int | None = None
    detail: Fields = field(default_factory=dict)

    @classmethod
    def of(cls, alert: Alert) -> "Condition":
        """Return an open alert's condition, as it was raised."""
        kind = AlertKind(alert.kind)
        return cls(alert.key, kind, alert.message, alert.link, alert.pipeline_id, alert.detail)


def unknown_errors() -> Iterator[Condition]:
    """Yield a condition for each pipeline with unknown errors that outlasted their retries."""
    codes = [code for code, entry in CATALOGUE.items() if entry.failure_class == "unknown"]
    for pipeline, count in _by_pipeline(JobSet.in_repair().filter(Q(code__in=codes))):
        message = f"{_jobs(count, pipeline)} stopped on an unexpected error or a lost worker."
        figure = Figure(of="failures", failure_class="unknown")
        link = figure.link(pipeline=pipeline.name, tab="stuck")
        yield Condition(
            f"unknown:{pipeline.pk}", AlertKind.UNKNOWN_ERRORS, message, link, pipeline.pk
        )


def escalations() -> Iterator[Condition]:
    """Yield a condition for each pipeline with escalated jobs.

    A re-run does not end one, since it may come back with the same failure.
    """
    jobs = Job.objects.filter(escalations__gt=0, state__in=[*IN_REPAIR, *MOVING])
    for pipeline, count in _by_pipeline(JobSet(jobs, None)):
        message = f"{_jobs(count, pipeline)} stopped on the same problem three runs in a row."
        link = reverse("queue", query={"pipeline": pipeline.name, "escalated": "yes"})
        yield Condition(
            f"escalation:{pipeline.pk}", AlertKind.ESCALATION, message, link, pipeline.pk
        )


def holds() -> Iterator[Condition]:
    """Yield a condition for each dependency on hold, but not for holds that a person made."""
    for held in Dependency.objects.exclude(held_at=None).exclude(probe_at=None):
        message = f"{held.name} is on hold. {held.hold_reason}"
        link = Figure(of="failures", dependency=held.name).link(tab="moving")
        yield Condition(
            f"hold:{held.pk}", AlertKind.HOLD, message, link, detail={"dependency": held.name}
        )


def ageing_backlogs() -> Iterator[Condition]:
    now = timezone.now()
    oldest = dict(Job.objects.in_repair().values_list("pipeline").annotate(Min("stuck_at")))
    for pipeline in Pipeline.objects.filter(pk__in=oldest).defer("definition"):
        hours = current(pipeline).definition.backlog_hours
        if oldest[pipeline.pk] < (limit := now - timedelta(hours=hours)):
            count = Job.objects.in_repair().filter(pipeline=pipeline, stuck_at__lt=limit).count()
            span = f"{hours:,} hour{pluralize(hours)}"
            message = f"{_jobs(count, pipeline)} waited for repair for more than {span}."
            link = Figure(of="age", until=limit).link(pipeline=pipeline.name, tab="stuck")
            yield Condition(f"ageing:{pipeline.pk}", AlertKind.AGEING, message, link, pipeline.pk)


def sources() -> Iterator[Condition]:
    """Yield a condition for each pull that waits for a lead, and each source that is failing."""
    for pipeline in pulled_pipelines().defer("definition"):
        ended = pulls_of(pipeline).exclude(state__in=UNDER_WAY)
        found = []
        if waiting := ended.filter(state=Upload.State.READY).first():
            found.append(("brake", waiting, f"waits for a lead. {' '.join(waiting.brake)}"))
        if (last := ended.first()) and last.state == Upload.State.REFUSED:
            found.append(("pull", last, f"has failed. {last.refusal}"))
        for kind, pull, said in found:
            message, link = f"A pull of {pipeline.label} {said}".strip(), pull.get_absolute_url()
            yield Condition(f"{kind}:{pipeline.pk}", AlertKind.SOURCE, message, link, pipeline.pk)


def no_worker() -> Iterator[Condition]:
    """Yield a condition if no worker takes messages.

    It applies only where a scheduler runs: an installation that is driven by `drain` has neither.
    """
    settled = presence.present(Presence.Kind.SCHEDULER).filter(
        since__lt=Now() - WORKERS_START_WITHIN
    )
    if settled.exists() and not presence.present(Presence.Kind.WORKER).exists():
        message = "No worker is taking messages, so no job can run."
        yield Condition(
            "no_worker", AlertKind.NO_WORKER, message, reverse("jobs", query={"tab": "moving"})
        )


def _by_pipeline(jobs: JobSet) -> list[tuple[Pipeline, int]]:
    counts = jobs.count_by("pipeline")
    return [(p, counts[p.pk]) for p in Pipeline.objects.filter(pk__in=counts).defer("definition")]


def _jobs(count: int, pipeline: Pipeline) -> str:
    return f"{count:,} {pipeline.label} {'job has' if count == 1 else 'jobs have'}"
