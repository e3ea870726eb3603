"""Small pieces that many screens use."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from jobs.accounts.models import User
from jobs.accounts.roles import Ability
from jobs.content.diffs import difference
from jobs.content.fields import default_label
from jobs.content.reported import Task
from jobs.engine import presence
from jobs.models import (
    BatchItem,
    Dependency,
    Event,
    Job,
    Page,
    Pipeline,
    Presence,
    SiteStatus,
)
from jobs.models.blob import unpack
from jobs.models.event import ABOUT_THE_JOB, Change
from jobs.pipelines import credentials, templates
from jobs.pipelines.bound import current, step_label
from jobs.planning import plan
from jobs.values import as_text, is_web_address
from repair.forms.contract_labels import LABELS, gates_in_words
from repair.presenters.board import stage_label
from repair.presenters.page_facts import (
    facts_of,
    half_deployed,
    out_of_sight,
    unserved_folder,
    waiting_faults,
)
from repair.presenters.status import status_of
from repair.queries import source_changes

register = template.Library()
register.filter(as_text)
register.filter(default_label)
register.filter(half_deployed)
register.filter(is_web_address)
register.filter(out_of_sight)
register.filter(stage_label)
register.filter(step_label)
register.filter("in_liquid", templates.call)
register.filter("status", status_of)
register.filter("page_facts", facts_of)

UNITS = [(86_400, "d"), (3_600, "h"), (60, "min"), (1, "s")]


@register.filter
def runs_elsewhere(job: Job) -> bool:
    return current(job.pipeline).site.runs_elsewhere


@register.filter
def can(user: User, ability: str) -> bool:
    return Ability[ability] in user.abilities


@register.filter
def age(moment: datetime) -> str:
    seconds = abs((timezone.now() - moment).total_seconds())
    size, unit = next((pair for pair in UNITS if seconds >= pair[0]), UNITS[-1])
    return _time(moment, f"{max(int(seconds // size), 1)}\xa0{unit}")


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    size, unit = next((pair for pair in UNITS if seconds >= pair[0]), UNITS[-1])
    return f"{seconds / size:.{int(seconds < 10 * size and size > 1)}f}\xa0{unit}".replace(
        ".0\xa0", "\xa0"
    )


@register.simple_tag
def pace(done: int, total: int, since: datetime) -> str:
    """Say how fast long work goes, and how long it has to go, once that can be told."""
    seconds = (timezone.now() - since).total_seconds()
    if not done or done >= total or seconds < 2:
        return ""
    rate = done / seconds
    speed = f"{rate:,.0f} a second" if rate >= 1 else f"{rate * 60:.2g} a minute"
    return f"{speed}, and about {duration((total - done) / rate)} to go."


@register.filter
def when(moment: datetime) -> str:
    seconds = (timezone.now() - moment).total_seconds()
    if 0 <= seconds < 10:
        return _time(moment, "just now")
    return format_html("{} ago" if seconds > 0 else "in {}", age(moment))


@register.filter
def due(job: Job) -> str:
    assert job.due_on
    day = f"{job.due_on.day}\xa0{job.due_on:%b}"
    if job.is_open and job.due_on < timezone.now().date():
        return format_html('<span class="overdue">overdue since {}</span>', day)
    return f"due\xa0{day}"


def _time(moment: datetime, words: str) -> str:
    """Render a <time> element. The script replaces the title with the reader's own time."""
    exact = f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def folder_only(page: Page | Job) -> Path | None:
    return unserved_folder(current(page.pipeline).site)


@register.filter
def live_link(page: Page) -> str:
    site = current(page.pipeline).site
    if not folder_only(page):
        return page.url
    return reverse("site_file", args=[site.name, *filter(None, [page.path[1:]])])


@register.filter
def site_path(page: Page) -> str:
    """Return the path that readers see, which on WordPress is not the one that the page holds."""
    return unquote(urlsplit(page.url)._replace(scheme="", netloc="").geturl()) or page.path


@register.inclusion_tag("console/parts/choice.html", takes_context=True)
def choice(context: template.Context, name: str, label: str, choices: Any) -> dict[str, Any]:
    """Show a filter's drop-down, set to what the address says."""
    chosen = context["request"].GET.get(name)
    return {"name": name, "label": label, "choices": choices, "chosen": chosen}


@register.filter
def latest_job_link(page_id: int) -> str:
    job = Job.objects.filter(page=page_id).order_by("id").last()
    return job.get_absolute_url() if job else ""


@register.inclusion_tag("console/parts/changes.html")
def changes(event: Event) -> dict[str, Any]:
    labels = _labels_in(event.job) if event.job and event.changes else str

    def label_of(name: str) -> str:
        if event.action in ABOUT_THE_JOB and name in LABELS:
            return LABELS[name]
        return labels(name)

    shown = [change for change in event.changes if change["field"] != "claimed_by"]
    if event.action in ABOUT_THE_JOB:
        shown = list(map(_with_gates_in_words, shown))
    return _differences(shown, label_of)


def _with_gates_in_words(change: Change) -> Change:
    if change["field"] != "gates":
        return change
    old, new = (gates_in_words(gates or []) for gates in (change["old"], change["new"]))
    return Change(field="gates", old=old, new=new)


@register.inclusion_tag("console/parts/changes.html")
def differences(shown: Iterable[Change]) -> dict[str, Any]:
    return _differences(shown, lambda name: default_label("body" if name == "html" else name))


@register.inclusion_tag("console/parts/changes.html")
def item_changes(item: BatchItem) -> dict[str, Any]:
    return _differences(item.changes or [], _labels_in(item.job))


def _labels_in(job: Job) -> Callable[[str], str]:
    task = Task.of(unpack(job.page.source)[0]) if runs_elsewhere(job) else None
    return partial(plan.label_of, definition=current(job.pipeline).definition, task=task)


def _differences(shown: Iterable[Change], label_of: Callable[[str], str]) -> dict[str, Any]:
    return {"changes": [(label_of(c["field"]), difference(c["old"], c["new"])) for c in shown]}


@register.inclusion_tag("console/parts/bars.html")
def bars(counts: Sequence[int]) -> dict[str, Any]:
    """Draw a small bar chart, 24 units high. Any count above zero shows."""
    heights = [max(round(24 * count / max(*counts, 1)), 3 if count else 1) for count in counts]
    return {
        "bars": [
            (6 * i, 24 - h, h, n) for i, (h, n) in enumerate(zip(heights, counts, strict=True))
        ]
    }


@register.inclusion_tag("console/parts/banners.html", takes_context=True)
def banners(context: template.Context) -> dict[str, Any]:
    return {
        "to_type_again": _to_type_again() if can(context["user"], "MANAGE") else [],
        "no_scheduler": not presence.present(Presence.Kind.SCHEDULER).exists(),
        "no_worker": not presence.present(Presence.Kind.WORKER).exists(),
        "held_dependencies": Dependency.objects.exclude(held_at=None),
        "unwritten_sitemaps": SiteStatus.objects.exclude(sitemap_error="").select_related("site"),
        "unhidden": Page.objects.filter(hide_at__isnull=False)
        .exclude(hide_error="")
        .order_by("hide_at")[:3],
        "held_pipelines": Pipeline.objects.exclude(held_at=None),
    }


@register.inclusion_tag("console/source/to_decide.html")
def to_decide(pipeline: str = "") -> dict[str, Any]:
    """Link to what changes of a source have left for people to decide, if anything."""
    return {"counts": source_changes.counts(pipeline), "of": pipeline and f"?pipeline={pipeline}"}


def _to_type_again() -> list[tuple[str, str]]:
    owners = (row.owner.split() for row in credentials.unreadable())
    routes = {"site": "site_settings", "channel": "channel", "pipeline": "pipeline_source"}
    return [(f"{kind} {name}", reverse(routes[kind], args=[name])) for kind, name in owners]


register.inclusion_tag("console/parts/waiting_faults.html")(waiting_faults)
