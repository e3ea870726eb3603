"""Repeats every check on the final fields, and renders the one revision that may be published."""

from collections.abc import Iterator
from typing import cast

from jobs.content import checks, dates, details, images, indexing, markdown, paths, rendering
from jobs.content.fields import IMAGES, VISIBILITY
from jobs.models import Asset, Visibility
from jobs.pipelines.bound import current
from jobs.pipelines.style import style_of
from jobs.publishing import canonicals, revisions
from jobs.sdk import Content, Outputs, Problem, Setup, StepContext, StepError, step
from jobs.values import Fields, is_web_address


def _reads(setup: Setup) -> list[str]:
    compared = setup.pipeline.eligibility.compare
    links = ["links"] if "link" in setup.pipeline.steps else []
    rendered = ["path", *rendering.FIELDS, *setup.pipeline.sent_fields]
    return [*checks.checked_fields(setup), *rendered, *compared, *links]


def _settings(setup: Setup) -> Fields:
    site = {"base_url": setup.site.base_url, "layout": setup.site.layout_version}
    return {"rules": checks.rules_of(setup), "style": style_of(setup.pipeline), **site}


@step(
    "preflight",
    label="Final check",
    reads=_reads,
    writes=["_revision"],
    settings=_settings,
    codes=[*checks.CODES, "invalid_canonical", "broken_layout", "unsupported_page_type"],
    quick=True,
    carries_over=False,
    # Hiding the page makes a revision too.
    still_fresh=lambda page, fields: page.may_send(fields["_revision"]),
)
def preflight(context: StepContext) -> Outputs:
    rules, page = cast(checks.Rules, context.settings["rules"]), context.host.page
    content, fields = _render(context), context.fields
    if problems := checks.problems(fields, rules) or _rendering_problems(context, content):
        raise StepError.of(problems)
    context.warnings.extend([*checks.warnings(fields, rules), *_warnings(context, content)])

    # While a page is withdrawn, the site hears of no change to it.
    if fields.get(VISIBILITY) == Visibility.WITHDRAWN and (live := revisions.live_revision(page)):
        content = rendering.hidden(revisions.content_of(live), Visibility.WITHDRAWN)
        fields = revisions.fields_of(live)
    canonicals.check(page, content)
    text_key = indexing.text_key(
        context.fields, context.site, content.path, context.settings["style"]
    )
    revision = revisions.revision_for(page, content, text_key)
    context.host.on_record(lambda job: revisions.keep(job.page, job, revision, content, fields))
    return {"_revision": revision.number}


def _render(context: StepContext) -> Content:
    try:
        path = paths.clean_path(context.text("path"))
    except paths.BadPath as error:
        raise StepError("invalid_path", f"The path {error}.", field="path") from None
    return rendering.render(context.fields, path, context.site, context.settings["style"])


def _rendering_problems(context: StepContext, content: Content) -> list[Problem]:
    if markdown.is_empty(rendering.without_additions(content.html)):
        message = "Nothing is left of the text once scripts, styles and comments are taken out."
        return [Problem("missing_field", message, "body")]
    # A forecast has stored none of the files that come with the page.
    coming = " ".join(context.fields.get(IMAGES, ())) if context.host.dry_run else ""
    for path in content.images:
        if path not in coming and not Asset.objects.filter(pk=images.digest_in(path)).exists():
            message = f"No image was uploaded as {images.reference_to(path)}. Upload it again."
            return [Problem("invalid_field", message, "body")]
    return context.site.objections(content)


def _warnings(context: StepContext, content: Content) -> Iterator[str]:
    if (date := details.one("date", context.fields)) and not dates.moment_of(date):
        instead = "the one in its file's name is used" if content.date else "it is left out"
        yield f"“{date[:60]}” is not a date such as 2027-03-31, so {instead}."
    for reference in images.references(content.html):
        if not (reference.startswith(("/", "data:")) or is_web_address(reference)):
            yield f"The image {reference[:200]} was not imported with the page, so it may not show."
    for reference in images.recordings(content.html):
        if not (reference.startswith("/") or is_web_address(reference)):
            yield f"The file {reference[:200]} was not imported with the page, so it may not play."
    if content.structured_data and not context.site.takes_structured_data:
        yield f"{context.site.name} cannot be sent structured data, so that is left out."
    if 0 < indexing.words_in(context.fields) < context.settings["style"]["unlisted_under_words"]:
        yield "It is unlisted, because it has too few words."
    is_hidden = not (content.indexable or context.fields.get(VISIBILITY))
    if is_hidden and (why_not := current(context.host.page.pipeline).why_not_unlist):
        yield f"{why_not} So the page will not go live."
