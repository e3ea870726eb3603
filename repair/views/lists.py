"""The repair queue, the review queue, and the list of all jobs."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.models import Team
from jobs.accounts.roles import Ability
from jobs.models import Job, Pipeline, Priority, Site, State
from jobs.models.states import IN_REPAIR, MOVING
from jobs.pipelines.bound import step_label
from jobs.sdk.codes import look_up
from jobs.sdk.registry import STEPS
from repair import queue as repair_queue
from repair.as_json import listed
from repair.forms.filters import JobFilter
from repair.paging import slice_of
from repair.presenters.status import STATUSES
from repair.views.guards import requires

Tabs = Mapping[str, tuple[str, Q]]

JOB_TABS: Tabs = {
    "all": ("All", Q()),
    "moving": ("Under way", Q(state__in=MOVING)),
    "stuck": ("In repair", Q(state__in=IN_REPAIR)),
    "review": ("In review", Q(state=State.AWAITING_REVIEW)),
    "paused": ("Paused", Q(state=State.PAUSED)),
    "done": ("Done", Q(state=State.COMPLETED)),
    "abandoned": ("Abandoned", Q(state=State.ABANDONED)),
}


@require_safe
@requires(Ability.VIEW)
def queue(request: HttpRequest, actor: Actor) -> HttpResponse:
    tabs = {
        "mine": ("Mine", repair_queue.belonging_to(actor.user)),
        "unassigned": ("Unassigned", repair_queue.UNASSIGNED),
        "all": ("All", Q()),
    }
    context = _listing(request, repair_queue.in_repair(), tabs, repair_queue.ORDER)
    others = context["filter"].narrow(repair_queue.in_repair(), but="code")
    counts = others.values_list("failure__code").annotate(count=Count("id")).order_by("-count")
    context["problems"] = [(look_up(code), count) for code, count in counts]
    context["has_jobs"] = Job.objects.exists()
    return render(request, "console/queue.html", context)


@require_safe
@requires(Ability.VIEW)
def reviews(request: HttpRequest, actor: Actor) -> HttpResponse:
    tabs = {"mine": ("For me", repair_queue.reviewable_by(actor)), "all": ("All", Q())}
    jobs, first = repair_queue.awaiting_review(), "mine" if actor.can(Ability.REVIEW) else "all"
    context = _listing(request, jobs, tabs, repair_queue.REVIEW_ORDER, first)
    return render(request, "console/reviews.html", context)


@require_safe
@requires(Ability.VIEW)
def all_jobs(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = _listing(request, Job.objects.all(), JOB_TABS, ["-id"])
    return render(request, "console/jobs.html", context)


def _listing(
    request: HttpRequest, jobs: QuerySet[Job], tabs: Tabs, order: Sequence[str], first: str = "all"
) -> dict[str, Any]:
    job_filter = JobFilter(request.GET)
    jobs = job_filter.narrow(jobs)
    tab = request.GET["tab"] if request.GET.get("tab") in tabs else first
    counts = jobs.aggregate(
        **{name: Count("id", filter=q or None) for name, (_, q) in tabs.items()}
    )
    return {
        "filter": job_filter,
        "filtered": bool(job_filter.given),
        "pipelines": Pipeline.objects.order_by("label").values_list("name", "label"),
        "more_filters": [
            ("site", "Site", Site.objects.order_by("name").values_list("name", "name")),
            ("team", "Team", Team.objects.order_by("name").values_list("name", "name")),
            ("step", "Step", [(name, step_label(name)) for name in STEPS]),
            ("state", "Status", [(state, status.words) for state, status in STATUSES.items()]),
            ("priority", "Priority", [(str(value), label) for value, label in Priority.choices]),
        ],
        "narrowed": job_filter.given.keys() & {"site", "team", "step", "state", "priority"},
        "tab": tab,
        "tabs": [(name, label, counts[name]) for name, (label, _) in tabs.items()],
        "slice": slice_of(listed(jobs.filter(tabs[tab][1])), order, request.GET.get("after", "")),
    }
