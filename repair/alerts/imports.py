"""Sums up what an import's jobs stopped on in one alert, in place of one for each new cause."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta

from django.db.models import Count, Exists, Min, OuterRef
from django.urls import reverse
from django.utils import timezone

from jobs.content.fields import is_internal
from jobs.intake.importer import FROM_THE_API
from jobs.models import Action, Alert, AlertKind, Event, Job, Pipeline, State
from jobs.models.job import JobQuerySet
from jobs.pipelines.bound import current
from jobs.sdk.codes import look_up
from repair.alerts.conditions import Condition
from repair.insights.clusters import Cause

LEAST_STOPPED = 3
MOST_NAMED = 8
MOST_IMPORTS = 20
FOLLOWED_FOR = timedelta(days=1)
WAITS_AT_MOST = timedelta(minutes=30)
# Longer than a cause can count as new, or it would be announced once the summary had cleared.
LASTS = timedelta(minutes=65)
READS_ON_WITHIN = timedelta(minutes=1)
START_A_RUN = (Action.CREATED, Action.SOURCE_CHANGED, Action.RERUN)


@dataclass
class Imports:
    """The summaries that are due or still stand, and the pipelines whose summary is to come."""

    summaries: list[Condition] = field(default_factory=list)
    awaited: set[int] = field(default_factory=set)

    def cover(self, cause: Cause) -> bool:
        named = any(list(cause) in each.detail["causes"] for each in self.summaries)
        return named or cause.pipeline_id in self.awaited


def recent_imports(open_alerts: Mapping[str, Alert]) -> Imports:
    now, found = timezone.now(), Imports()
    for alert in open_alerts.values():
        if alert.kind == AlertKind.IMPORT and now - alert.raised_at < LASTS:
            found.summaries.append(Condition.of(alert))
    pipelines = {f"pipeline {each}": each for each in Pipeline.objects.defer("definition")}
    imports = Event.objects.filter(job=None, subject__in=pipelines, action=Action.IMPORTED)
    events = list(imports.filter(at__gte=now - FOLLOWED_FOR).order_by("-at")[:MOST_IMPORTS])
    told = set(Alert.objects.filter(key__in=map(_key, events)).values_list("key", flat=True))
    for event in events:
        if _key(event) not in told and "after_event" in event.detail:
            _follow(event, pipelines[event.subject], found)
    # An import is logged once its file has been read, and its first jobs may stop before that.
    since = max([now - READS_ON_WITHIN, *(event.at for event in events)])
    opened = Job.objects.filter(created_at__gt=since).exclude(source__in=["", FROM_THE_API])
    found.awaited.update(opened.values_list("pipeline", flat=True))
    return found


def _follow(event: Event, pipeline: Pipeline, found: Imports) -> None:
    jobs = _jobs_of(event, pipeline)
    rows = jobs.in_repair().values_list("step", "code", "field")
    causes = {
        Cause(pipeline.pk, step, code, name): (count, first)
        for step, code, name, count, first in rows.annotate(Count("id"), Min("stuck_at"))
        # Unknown errors have an alert of their own, and a reviewer's decision is no fault.
        if look_up(code).failure_class != "unknown" and code != "changes_requested"
    }
    if sum(count for count, _ in causes.values()) < LEAST_STOPPED:
        return
    under_way = jobs.filter(state__in=[State.QUEUED, State.RUNNING]).count()
    if under_way and timezone.now() - min(first for _, first in causes.values()) < WAITS_AT_MOST:
        found.awaited.add(pipeline.pk)
        return
    counts = Counter({cause: count for cause, (count, _) in causes.items()})
    named = [f"{_label(c, pipeline)}: {count:,}" for c, count in counts.most_common(MOST_NAMED)]
    more = f", and {len(counts) - MOST_NAMED} more causes" if len(counts) > MOST_NAMED else ""
    message = (
        f"{event.actor} imported into {pipeline.label}: {event.reason} "
        f"{counts.total():,} of those jobs have stopped. {'; '.join(named)}{more}."
    )
    message += f" {under_way:,} are still under way." if under_way else ""
    link = reverse("causes", query={"pipeline": pipeline.name})
    detail = {"causes": list(map(list, counts))}
    found.summaries.append(
        Condition(_key(event), AlertKind.IMPORT, message, link, pipeline.pk, detail)
    )


def _jobs_of(event: Event, pipeline: Pipeline) -> JobQuerySet:
    """Return the jobs that the import set going, and that nothing has started afresh since."""
    starts = Event.objects.filter(job=OuterRef("pk"), action__in=START_A_RUN)
    during = starts.filter(pk__range=(event.detail["after_event"] + 1, event.pk), actor=event.actor)
    later = starts.filter(pk__gt=event.pk)
    return Job.objects.filter(Exists(during), ~Exists(later), pipeline=pipeline)


def _label(cause: Cause, pipeline: Pipeline) -> str:
    label = look_up(cause.code).label
    if not cause.field or is_internal(cause.field):
        return label
    return f"{label} ({current(pipeline).definition.label_of(cause.field)})"


def _key(event: Event) -> str:
    return f"import:{event.pk}"
