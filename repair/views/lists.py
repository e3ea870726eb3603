"""The repair queue, the review queue, and the list of all jobs."""

from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.models import Team
from jobs.accounts.roles import Ability
from jobs.models import Job, Pipeline, Priority, Site
from jobs.pipelines.bound import step_label
from jobs.sdk.codes import look_up
from jobs.sdk.registry import STEPS
from repair.batches.selection import launches
from repair.forms.site import KINDS
from repair.presenters.first_steps import first_steps, has_colleagues
from repair.presenters.loop import Origin
from repair.presenters.page_facts import waiting_faults
from repair.presenters.sample import offers_to
from repair.presenters.status import STATUSES
from repair.queries.causes import causes_of
from repair.queries.filters import JobFilter
from repair.queries.paging import slice_of
from repair.queries.queue import LISTS, listed
from repair.views.guards import requires


@require_safe
@requires(Ability.VIEW)
def queue(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = _listing(request, actor, "queue")
    counts = sorted((-each[context["tab"]], code) for code, each in context["by_code"].items())
    context["problems"] = [(look_up(code), -count) for count, code in counts if count and code]
    context["others_wait"] = any(each["all"] for each in context["by_code"].values())
    context["has_jobs"] = Job.objects.exists()
    if actor.can(Ability.MANAGE):
        if not (context["has_jobs"] or request.GET):
            steps = first_steps() | {"kinds": KINDS}
            return render(request, "console/set_up/first_steps.html", steps)
        context["is_alone"] = not has_colleagues()
    context["launches"] = launches()
    context["snoozed"] = Job.objects.filter(snoozed_until__isnull=False).count()
    context["faults"] = waiting_faults()
    return render(request, "console/queue.html", context)


@require_safe
@requires(Ability.VIEW)
def causes(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = _tools(request, actor, "queue")
    return render(request, "console/causes.html", context | {"causes": causes_of(context["jobs"])})


@require_safe
@requires(Ability.VIEW)
def reviews(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = _listing(request, actor, "reviews") | {"offers": offers_to(actor)}
    return render(request, "console/reviews.html", context)


@require_safe
@requires(Ability.VIEW)
def all_jobs(request: HttpRequest, actor: Actor) -> HttpResponse:
    return render(request, "console/jobs.html", _listing(request, actor, "jobs"))


@require_safe
@requires(Ability.VIEW)
def pages(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = _listing(request, actor, "pages")
    context["more_filters"] = context["more_filters"][:1]
    return render(request, "console/pages/index.html", context)


def _listing(request: HttpRequest, actor: Actor, name: str) -> dict[str, Any]:
    context, after = _tools(request, actor, name), request.GET.get("after", "")
    jobs = context["jobs"].jobs if context["matching"] else Job.objects.none()
    return context | {"slice": slice_of(jobs, context["order"], after, load=listed)}


def _tools(request: HttpRequest, actor: Actor, name: str) -> dict[str, Any]:
    """Gather the tabs and filters above a list, and the jobs that they leave."""
    shown = LISTS[name](actor)
    tabs, job_filter = shown.tabs, JobFilter(request.GET)
    tab = request.GET["tab"] if request.GET.get("tab") in tabs else shown.first_tab
    if (quick := shown.count_quickly(job_filter.given)) is not None:
        by_code = {"": quick}
    else:
        conditions = {name: condition for name, (_, condition) in tabs.items()}
        found = job_filter.narrow_set(shown.jobs, but="code")
        by_code = found.count_each(conditions, by="code")
    chosen = job_filter.given.get("code")
    counts = sum((each for code, each in by_code.items() if chosen in (None, code)), Counter[str]())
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
        "by_code": by_code,
        "jobs": job_filter.narrow_set(shown.jobs, matching=counts[tab]).filter(tabs[tab][1]),
        "order": shown.order,
        "origin": Origin.of_list(name, request.GET) if name in ("queue", "jobs") else Origin(),
        "matching": counts[tab],
        "selectable": actor.can(Ability.REPAIR) and name != "reviews",
        "selection": {"list": name, "tab": tab, **job_filter.given},
    }
