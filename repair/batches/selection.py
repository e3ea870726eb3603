"""Selects the jobs that a batch is for, and freezes them."""

from typing import Annotated, Literal, Self

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import Q, QuerySet, Window
from django.db.models.functions import RowNumber
from pydantic import Field

from jobs.accounts.actors import Actor
from jobs.errors import Refusal, did_you_mean
from jobs.models import Batch, BatchItem, Job, Pipeline
from jobs.models.job import JobQuerySet
from jobs.pipelines.base_schema import Table
from jobs.pipelines.explain import parse
from jobs.values import Fields, stored_as
from repair.queries.counting import JobSet
from repair.queries.filters import JobFilter
from repair.queries.queue import LISTS

MOST_NAMED = 10_000
BATCH_ORDER = ("-priority", "id")
JobIds = Annotated[list[Annotated[int, Field(ge=1, le=2**62)]], Field(max_length=MOST_NAMED)]


class Selection(Table):
    """The jobs named, or else all that a list shows under a tab and filters."""

    jobs: JobIds | None = None
    list: Literal["queue", "jobs", "pages", "reviews"] = "queue"
    tab: str = "all"
    filter: dict[str, str | int | bool] = {}

    @classmethod
    def of(cls, data: Fields) -> Self:
        return parse(cls, stored_as(data, "The selection"), "selection")

    def matching(self, actor: Actor) -> JobQuerySet:
        if "jobs" in self.model_fields_set:
            if self.jobs is None or self.filter or self.tab != "all":
                raise Refusal("Either name the jobs in a list, or give a tab and a filter.")
            named = Job.objects.filter(pk__in=self.jobs)
            if missing := set(self.jobs) - set(named.values_list("id", flat=True)):
                raise Refusal(f"There is no job {min(missing)}.")
            return named
        shown, job_filter = LISTS[self.list](actor), JobFilter(self.filter)
        for what, names, known in [
            ("tab", [self.tab], shown.tabs),
            ("filter", self.filter, job_filter.fields),
        ]:
            for name in set(names) - set(known):
                raise Refusal(f"There is no {what} “{name}”.{did_you_mean(name, known)}")
        job_filter.check()
        if unread := sorted(set(self.filter) - set(job_filter.given)):
            raise Refusal(f"The filter “{unread[0]}” is empty, and would match every job.")
        jobs = job_filter.narrow_set(shown.jobs).jobs.filter(shown.tabs[self.tab][1])
        return jobs.newest_of_their_pages() if self.list == "jobs" else jobs


def freeze(batch: Batch, jobs: QuerySet[Job]) -> int:
    """Copy the jobs' ids and versions inside the database, which the ORM has no words for."""
    in_order = jobs.annotate(position=Window(RowNumber(), order_by=BATCH_ORDER))
    seen = in_order.order_by("position").values_list("id", "version", "run", "state", "position")
    try:
        select, parameters = seen.query.sql_with_params()
    except EmptyResultSet:
        return 0
    columns = "job_id, seen_version, seen_run, seen_state, position"
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {BatchItem._meta.db_table} (batch_id, {columns}) "
            f"SELECT %s, seen.* FROM ({select}) seen",
            [batch.pk, *parameters],
        )
        return int(cursor.rowcount)


def launches() -> list[tuple[Pipeline, int]]:
    """Return each pipeline that has jobs on hold, and how many."""
    counts = JobSet.everything().filter(Q(held=True)).count_by("pipeline")
    pipelines = Pipeline.objects.filter(pk__in=counts).defer("definition").order_by("label")
    return [(pipeline, counts[pipeline.pk]) for pipeline in pipelines]
