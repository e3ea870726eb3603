"""Works out the page's path and reserves it, together with the page's text."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from jobs.content import indexing, paths
from jobs.models import Page, Reservation
from jobs.pipelines import templates
from jobs.pipelines.bound import current
from jobs.publishing import reservations
from jobs.publishing.free_paths import what_sets_apart
from jobs.sdk import Effect, Outputs, Problem, Setup, StepContext, StepError, step
from jobs.values import Fields, as_text

TEXT_FIELDS = ("title", "body", "canonical", "robots")
PLACE_FIELDS = ("permalink", "url", "slug", "_file")


def _reads(setup: Setup) -> list[str]:
    template = setup.pipeline.templates.get("path")
    return ["path", *TEXT_FIELDS, *(templates.variables(template) if template else PLACE_FIELDS)]


def _settings(setup: Setup) -> Fields:
    return {"template": setup.pipeline.templates.get("path", ""), "base_url": setup.site.base_url}


def _still_reserved(page: Page, fields: Fields) -> bool:
    path = fields["path"]
    keys = reservations.keys_of(path, indexing.text_key(fields, current(page.pipeline).site, path))
    return reservations.held().filter(page=page, key__in=keys).count() == len(keys)


@step(
    "assign_url",
    label="Assign URL",
    reads=_reads,
    writes=["path"],
    settings=_settings,
    effects=[Effect.RESERVE_URL],
    codes=["url_conflict", "duplicate_content", "invalid_path", "template_error"],
    quick=True,
    heeds_dry_run=True,
    still_fresh=_still_reserved,
)
def assign_url(context: StepContext) -> Outputs:
    overridden, live_path = "path" in context.beneath, context.host.page.path
    derived = live_path if live_path and not overridden else _derived(context, lenient=overridden)
    wanted = context.text("path") if overridden else derived
    try:
        path = paths.clean_path(wanted)
    except paths.BadPath as error:
        message = f"The path “{wanted}” {error}."
        raise StepError("invalid_path", message, field="path", partial={"path": derived}) from None

    text_key = indexing.text_key(context.fields, context.site, path)
    if context.host.dry_run:
        blockers = reservations.in_the_way(context.host.page, path, text_key)
    else:
        with context.host.transaction() as job:
            blockers = reservations.reserve(job.page, path, text_key)
    if blockers:
        conflict = StepError.of(_problems(context.host.page, blockers), partial={"path": derived})
        conflict.reservation_id = blockers[0].pk
        raise conflict
    return {"path": derived}


def _derived(context: StepContext, *, lenient: bool) -> str:
    """The path that the page would have if no person had chosen one."""
    try:
        path = _from_template(context) if context.settings["template"] else _from_source(context)
    except StepError:
        if lenient:
            return ""
        raise
    try:
        return paths.clean_path(path)
    except paths.BadPath:
        return path


def _from_template(context: StepContext) -> str:
    fields = {**context.fields, **context.beneath}
    return templates.render("path", context.settings["template"], fields)


def _from_source(context: StepContext) -> str:
    given = as_text(context.original("path")).strip()
    if given := given or context.text("permalink") or context.text("url"):
        if given.startswith(f"{context.site.base_url}/"):
            return given.removeprefix(context.site.base_url)
        return urlsplit(given).path or "/" if paths.is_web_address(given) else given
    slug = paths.path_of_file(context.text("slug").strip("/"))
    if not context.text("_file"):
        return f"/{slug or paths.slug(context.text('title'))}/"
    file = PurePosixPath(paths.path_of_file(context.text("_file")))
    place = file.parent if file.stem.lower() in ("index", "_index") else file.with_suffix("")
    return "/" + "/".join([*place.parts[:-1], slug] if slug else place.parts)


def _problems(page: Page, blockers: Sequence[Reservation]) -> list[Problem]:
    problems = []
    for blocker in blockers:
        holder = _name(blocker.page, page)
        if blocker.kind == Reservation.Kind.TEXT:
            problem = ("duplicate_content", f"Its title and text are the same as {holder}.", "body")
        elif blocker.status == Reservation.Status.REDIRECTING:
            problem = ("url_conflict", f"Its URL still redirects to {holder}.", "path")
        else:
            problem = ("url_conflict", f"Its URL is already used by {holder}.", "path")
        problems.append(Problem(*problem, page=blocker.page_id))
    return problems


def _name(holder: Page, page: Page) -> str:
    """The holder's title, and something that tells it from this page: the titles often match."""
    return f"“{holder.title}” ({what_sets_apart(holder, page) or holder.key})"
