"""Chooses the pages to link to. Rendering adds the links, so the text itself never changes."""

from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import quote, urlsplit

from django.db.models import QuerySet

from jobs.content.fields import CLUSTER, FILE_LINKS, LINK_TARGETS, MOVED_LINKS
from jobs.content.paths import path_key
from jobs.engine.preview import preview
from jobs.models import Job, Page, sets
from jobs.planning.plan import Plan
from jobs.publishing import reservations, targets
from jobs.publishing.targets import Target
from jobs.sdk import Outputs, Setup, StepContext, step
from jobs.values import Fields, digest

LINKED = "_linked_pages"


def _settings(setup: Setup) -> Fields:
    links = setup.pipeline.links
    return {"related": links.related, "by": links.by or CLUSTER, "base_url": setup.site.base_url}


def _still_live(page: Page, fields: Fields) -> bool:
    """Say whether every page that it links to is still live.

    A newer page does not make the links stale, or a busy site would lapse every approval.
    """
    urls = [entry.partition(" ")[0] for entry in fields["links"]]
    found = targets.at_urls(urls) if urls else {}
    # A URL that another page has taken is live, but no longer leads to the page that was chosen.
    return len(found) == len(urls) and {*fields.get(LINKED, [])} <= {
        target.page_id for target in found.values()
    }


@step(
    "link",
    reads=lambda setup: [LINK_TARGETS, FILE_LINKS, _settings(setup)["by"]],
    writes=["links", MOVED_LINKS, LINKED],
    settings=_settings,
    quick=True,
    still_fresh=_still_live,
)
def link(context: StepContext) -> Outputs:
    page, chosen = context.host.page, {}
    for name in context.fields.get(LINK_TARGETS, []):
        if target := targets.named(page.site_id, context.site.base_url, name):
            chosen[target.url] = target
        else:
            context.warn(f"It does not link to {name}, which is not a live, indexable page.")
    shared = context.text(context.settings["by"]).casefold()
    group = digest([page.site_id, context.settings["by"], shared])[:32] if shared else ""
    if group != page.link_group:
        context.host.on_record(lambda job: _join(job, group))
    if group and context.settings["related"]:
        for target in _related(page, group, context.settings["related"]):
            chosen.setdefault(target.url, target)
    chosen.pop(page.url, None)
    links = [f"{url} {target.title}" for url, target in chosen.items()]
    linked = [target.page_id for target in chosen.values() if target.page_id]
    besides: Fields = {MOVED_LINKS: list(_moved(context)), LINKED: linked}
    return {"links": links} | {name: value for name, value in besides.items() if value}


def _moved(context: StepContext) -> Iterator[str]:
    """Yield where the author's own links to other imported files now lead.

    They cannot wait for those to be live, since files link to each other in circles.
    """
    keys: dict[str, str] = context.fields.get(FILE_LINKS, {})
    if not keys:
        return
    found = Page.objects.filter(site=context.host.page.site_id, key__in=keys.values())
    urls = dict(found.values_list("key", "url")) | dict(_coming_urls(found.filter(url="")))
    for href, key in sorted(keys.items()):
        if url := urls.get(key):
            fragment = urlsplit(href).fragment
            yield f"{url}{'#' if fragment else ''}{quote(fragment, safe='%:/')} {href}"
        else:
            context.warn(f"Its link to {key} is left as it is, since that page has no URL yet.")


def _coming_urls(pages: QuerySet[Page]) -> Iterator[tuple[str, str]]:
    """Yield the key and the URL of each page whose open job is about to give it one."""
    jobs = Job.objects.open().filter(page__in=pages).select_related("page", "pipeline")
    wanted = {job.page: _wanted_by(job, _stamp_of(job)) for job in jobs}
    holders = reservations.held().filter(
        site__in={page.site_id for page in wanted}, key__in=[key for key, _ in wanted.values()]
    )
    taken = dict(holders.values_list("key", "page"))
    for page, (key, url) in wanted.items():
        if taken.get(key, page.pk) == page.pk:
            yield page.key, url


def _stamp_of(job: Job) -> tuple[object, ...]:
    return job.correlation_id, job.version, job.run, job.step, job.pipeline.current_id


@lru_cache(maxsize=2048)
def _wanted_by(job: Job, stamp: object) -> tuple[str, str]:
    """Return the key of the path that a job wants, and its URL. Many files may link to it."""
    result = preview(Plan.load(job), as_far_as="assign_url")
    is_bad = any(each.field == "path" and each.code != "url_conflict" for each in result.problems)
    path = result.content.path
    return path_key(path), result.content.url if path and not is_bad else ""


def _related(page: Page, group: str, most: int) -> list[Target]:
    """Return the pages of its group to link to.

    The group is a ring, and each page links to those before it. So every page is linked to, and a
    new one changes the links of only a few.
    """
    ring = targets.indexable().filter(link_group=group).order_by("-id")
    rows = ring.values_list("url", "live_title", "id")
    found = list(rows.filter(pk__lt=page.pk)[:most])
    if len(found) < most:
        found += rows.filter(pk__gt=page.pk)[: most - len(found)]
    return [Target(*row) for row in found]


def _join(job: Job, group: str) -> None:
    job.page.link_group = group
    sets.change(job.page, ["link_group"])
