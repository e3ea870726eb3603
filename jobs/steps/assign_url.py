"""Works out the page's path and reserves it, together with the page's text."""

from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from jobs.content import details, indexing, paths
from jobs.content.encoded import without_entities
from jobs.content.fields import DUPLICATE, KEEPS_LETTERS, PLACE, default_label
from jobs.content.style import Style
from jobs.engine.preview import DryHost
from jobs.models import Page, Reservation, Visibility
from jobs.pipelines import templates
from jobs.pipelines.bound import current
from jobs.pipelines.style import style_of
from jobs.publishing import inventory, reservations
from jobs.publishing.free_paths import what_sets_apart
from jobs.publishing.reservations import ReservationRequest
from jobs.sdk import (
    Connector,
    Effect,
    Outputs,
    Problem,
    Setup,
    SiteConflict,
    StepContext,
    StepError,
    step,
)
from jobs.sdk.context import Wish
from jobs.steps.templating import Templating
from jobs.values import Fields, is_web_address

PLACE_FIELDS = ("permalink", "url", "slug", "_file")
SITE_FIELDS = ("post_type", "parent")


def _reads(setup: Setup) -> list[str]:
    template = setup.pipeline.templates.get("path")
    place = templates.variables(template) if template else PLACE_FIELDS
    text = [name for name in indexing.FIELDS if name != DUPLICATE]
    compared, aliases = setup.pipeline.eligibility.compare, details.NAMES["aliases"]
    return ["path", PLACE, KEEPS_LETTERS, "title", *text, *compared, *aliases, *SITE_FIELDS, *place]


def _settings(setup: Setup) -> Fields:
    return {
        "template": setup.pipeline.templates.get("path", ""),
        "base_url": setup.site.base_url,
        "style": style_of(setup.pipeline),
        "duplicate": setup.pipeline.eligibility.duplicate,
    }


def _request_for(fields: Fields, path: str, site: Connector, style: Style) -> ReservationRequest:
    aliases = paths.aliases_of(details.many("aliases", fields), path, site.base_url)[0]
    return ReservationRequest(path, indexing.text_key(fields, site, path, style), aliases)


def _still_reserved(page: Page, fields: Fields) -> bool:
    """Say whether the page still holds its path and its text.

    A duplicate looks again, since the other page may have let go of the text.
    """
    pipeline = current(page.pipeline)
    as_original = {**fields, DUPLICATE: False}
    request = _request_for(
        as_original, fields["path"], pipeline.site, style_of(pipeline.definition)
    )
    holders = reservations.held().filter(site=page.site_id, key__in=request.keys)
    ours = {key: holder == page.pk for key, holder in holders.values_list("key", "page")}
    duplicate = request.text_key if fields.get(DUPLICATE) else None
    return ours == {key: key != duplicate for key in request.keys}


@step(
    "assign_url",
    label="Assign URL",
    reads=_reads,
    writes=["path", DUPLICATE],
    settings=_settings,
    effects=[Effect.RESERVE_URL],
    codes=[
        *("url_conflict", "duplicate_content", "cms_conflict", "invalid_path"),
        *("template_error", "missing_field"),
    ],
    quick=True,
    heeds_dry_run=True,
    still_fresh=_still_reserved,
)
def assign_url(context: StepContext) -> Outputs:
    overridden = "path" in context.beneath
    live_path = context.fields.get(PLACE, context.host.page.path)
    derived = live_path if live_path and not overridden else _derived(context, lenient=overridden)
    wanted = context.text("path") if overridden else derived
    try:
        path = paths.clean_path(wanted)
    except paths.BadPath as error:
        message = f"The path “{wanted}” {error}."
        raise StepError("invalid_path", message, field="path", partial={"path": derived}) from None

    given, page = details.many("aliases", context.fields), context.host.page
    if faults := paths.aliases_of(given, path, context.site.base_url)[1]:
        at_fault = details.field_for("aliases", context.fields)
        problems = [Problem("invalid_path", fault, at_fault) for fault in faults]
        raise StepError.of(problems, partial={"path": derived})

    request, outputs = (
        _request_for(context.fields, path, context.site, context.settings["style"]),
        {},
    )
    blockers = _reserve(context, request)
    if (
        context.settings["duplicate"] == "unlist"
        and blockers
        and blockers[0].key == request.text_key
    ):
        context.warn(
            f"It is unlisted, because it reads the same as {_name(blockers[0].page, page)}."
        )
        blockers, outputs = _reserve(context, replace(request, text_key="")), {DUPLICATE: True}
    if blockers:
        conflict = StepError.of(_problems(context, path, blockers), partial={"path": derived})
        conflict.reservation_id = blockers[0].pk
        raise conflict
    post = inventory.post_at(page, path) if context.site.has_inventory else None
    if post and (context.host.dry_run or not (page.consent or inventory.was_shown(page))):
        raise SiteConflict(context.site.name, post, own=False, partial={"path": derived})
    return {"path": derived, **outputs}


def _reserve(context: StepContext, request: ReservationRequest) -> list[Reservation]:
    """Ask for the reservations, or return those of other pages that stand in the way."""
    host = context.host
    claims = host.claims if isinstance(host, DryHost) else None
    if blockers := [] if host.presumes else reservations.in_the_way(host.page, request, claims):
        host.on_record(lambda job: reservations.release(job.page, keep=request.keys))
    else:
        host.wish(Wish(reservations.reserve_all, request))
    return blockers


def _derived(context: StepContext, *, lenient: bool) -> str:
    """Return the path that the page would have if no person had chosen one."""
    try:
        path = _from_template(context) if context.settings["template"] else _from_source(context)
    except StepError:
        if lenient:
            return ""
        raise
    try:
        return context.site.fit_path(paths.clean_path(path), context.fields)
    except paths.BadPath:
        return path


def _from_template(context: StepContext) -> str:
    fields = {**context.fields, **context.beneath}
    templating = Templating(context.host.page)
    path = templating.render("path", context.settings["template"], fields)
    templating.check()
    template = context.settings["template"].strip()
    if ("//" in path and "//" not in template) or (path[-1:] == "/" and template[-2:] == "}}"):
        slugged = (name for name in templates.variables(template) if name in fields)
        for name in slugged if "slug" in template else ():
            _check_has_letters(context, name)
    return without_entities(path)


def _check_has_letters(context: StepContext, name: str) -> None:
    if not paths.slug(text := context.text(name)):
        label = current(context.host.page.pipeline).definition.label_of(name)
        what = f"is “{text[:60]}”, which has no letters or digits" if text else "has nothing"
        message = f"“{label}” {what} to make a URL from. Type a path for the page."
        raise StepError("invalid_path", message, field="path")


def _from_source(context: StepContext) -> str:
    if given := paths.given_path({**context.fields, "path": context.original("path")}):
        if given.startswith(f"{context.site.base_url}/"):
            return given.removeprefix(context.site.base_url)
        return urlsplit(given).path or "/" if is_web_address(given) else given
    if context.text("_file"):
        return paths.path_of_place(context.text("_file"), context.text("slug"))
    if given := paths.path_of_slug(context.text("slug")):
        return f"/{given}/"
    _check_has_letters(context, "title")
    return f"/{paths.slug(context.text('title'), keeps_letters=KEEPS_LETTERS in context.fields)}/"


def _problems(context: StepContext, path: str, blockers: Sequence[Reservation]) -> list[Problem]:
    problems, compared = [], context.settings["style"]["compared"]
    for blocker in blockers:
        holder = _name(blocker.page, context.host.page)
        if blocker.kind == Reservation.Kind.TEXT:
            labels = " and ".join(default_label(name).lower() for name in compared)
            same = f"Its {labels} {'are' if compared[1:] else 'is'} the same as {holder}."
            problem = ("duplicate_content", same, compared[-1])
        elif blocker.key != paths.path_key(path):
            taken = f"Its alias {blocker.path} belongs to {holder}."
            problem = ("url_conflict", taken, details.field_for("aliases", context.fields))
        elif blocker.status == Reservation.Status.REDIRECTING:
            problem = ("url_conflict", f"Its URL still redirects to {holder}.", "path")
        elif blocker.page.visibility == Visibility.WITHDRAWN:
            problem = ("url_conflict", f"Its URL is kept for {holder}, which is withdrawn.", "path")
        else:
            problem = ("url_conflict", f"Its URL is already used by {holder}.", "path")
        problems.append(Problem(*problem, page=blocker.page_id))
    return problems


def _name(holder: Page, page: Page) -> str:
    """Return the holder's title, and something that tells it from this page: titles often match."""
    return f"“{holder.title}” ({what_sets_apart(holder, page) or holder.key})"
