"""Jobs and their record, to read and to search. A job moves only by the console's own actions."""

import json
import re
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from jobs.models import Attempt, Event, Failure, Job, Override, Page, Review
from jobs.models.blob import unpack
from jobs.values import Fields
from repair.actions.abandon import abandon
from repair.actions.pause import pause
from repair.actions.repair import repair
from repair.actions.resume import resume
from repair.actions.take_over import take_over
from repair.admin.base import M, ReadOnlyAdmin, with_reason

JOB_NUMBER = re.compile(r"(?:job\s*)?#?([0-9]{1,18})", re.IGNORECASE)


def _unpacked(packed: Fields) -> str:
    text = json.dumps(unpack(packed)[0], indent=2, ensure_ascii=False)
    return format_html("<pre>{}</pre>", text)


class ByJobAdmin(ReadOnlyAdmin[M]):
    """Takes a number for a job's, since nearly every id and many messages hold its digits."""

    search_help_text = "A number finds only what belongs to that job."

    def numbered(self, number: str) -> Q:
        return Q(job=int(number))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[M], search_term: str
    ) -> tuple[QuerySet[M], bool]:
        if match := JOB_NUMBER.fullmatch(search_term.strip()):
            return queryset.filter(self.numbered(match[1])), False
        return super().get_search_results(request, queryset, search_term)


@admin.register(Job)
class JobAdmin(ByJobAdmin[Job]):
    list_display = ["id", "page", "pipeline", "state", "step", "failure", "priority", "claimed_by"]
    list_filter = ["state", "pipeline", "priority"]
    list_select_related = ["page", "pipeline", "failure", "claimed_by"]
    search_fields = ["page__title", "page__key", "page__path", "correlation_id"]
    search_help_text = "A number finds that job, and the jobs of a page with that key."
    readonly_fields = ["record"]
    actions = [
        with_reason(repair, "Re-run"),
        with_reason(pause, "Pause"),
        with_reason(resume, "Resume"),
        with_reason(take_over, "Take over"),
        with_reason(abandon, "Abandon"),
    ]

    def view_on_site(self, job: Job) -> str:
        return job.get_absolute_url()

    def numbered(self, number: str) -> Q:
        return Q(pk=int(number)) | Q(page__in=Page.objects.filter(key=number))

    def get_fields(self, request: HttpRequest, obj: Job | None = None) -> list[Any]:
        """Put the links first, above some fifty columns."""
        return sorted(super().get_fields(request, obj), key=lambda name: name != "record")

    def record(self, job: Job) -> str:
        """Link to the job's attempts, failures and events."""
        counts = {
            "attempt": job.attempts.count(),
            "failure": job.failures.count(),
            "event": job.events.count(),
        }
        links = (
            (reverse(f"admin:jobs_{kind}_changelist"), job.pk, kind.capitalize(), count)
            for kind, count in counts.items()
        )
        return format_html_join(" · ", '<a href="{}?q={}">{}s ({})</a>', links)


@admin.register(Page)
class PageAdmin(ReadOnlyAdmin[Page]):
    list_display = ["title", "site", "key", "path", "visibility", "live_revision"]
    list_filter = ["visibility", "site"]
    search_fields = ["title", "key", "path"]
    exclude = ["source"]
    readonly_fields = ["imported_fields"]

    def imported_fields(self, page: Page) -> str:
        return _unpacked(page.source)


@admin.register(Attempt)
class AttemptAdmin(ByJobAdmin[Attempt]):
    list_display = ["id", "job", "run", "step", "outcome", "started_at", "finished_at", "worker"]
    list_filter = ["outcome"]
    search_fields = ["=step", "worker", "job__page__title", "job__correlation_id"]
    exclude = ["input", "output"]
    readonly_fields = ["fields_read", "fields_written"]

    def fields_read(self, attempt: Attempt) -> str:
        return _unpacked(attempt.input)

    def fields_written(self, attempt: Attempt) -> str:
        return _unpacked(attempt.output)


@admin.register(Failure)
class FailureAdmin(ByJobAdmin[Failure]):
    list_display = ["id", "job", "step", "code", "message", "attempts", "last_at"]
    list_filter = ["code", "type"]
    search_fields = ["code", "message", "dependency", "job__correlation_id"]
    exclude = ["attachments"]
    readonly_fields = ["traceback"]

    def traceback(self, failure: Failure) -> str:
        return format_html("<pre>{}</pre>", unpack(failure.attachments)[0].get("traceback", ""))


@admin.register(Event)
class EventAdmin(ByJobAdmin[Event]):
    list_display = ["at", "actor", "action", "job", "subject", "to_state", "reason"]
    list_filter = ["action", "automatic"]
    list_select_related = ["job"]
    search_fields = ["actor", "reason", "subject"]


@admin.register(Override)
class OverrideAdmin(ReadOnlyAdmin[Override]):
    list_display = ["page", "field", "author", "reason", "changed_at"]
    search_fields = ["page__title", "field", "author", "reason"]


@admin.register(Review)
class ReviewAdmin(ByJobAdmin[Review]):
    list_display = ["at", "page", "gate", "decision", "reviewer", "own_work", "note"]
    list_filter = ["decision", "gate", "own_work"]
    search_fields = ["page__title", "reviewer__username", "note"]
    exclude = ["content"]
    readonly_fields = ["decided_on"]

    def decided_on(self, review: Review) -> str:
        return _unpacked(review.content)
