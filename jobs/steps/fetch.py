"""Reads a job's references, and keeps each as evidence."""

import hashlib
import mimetypes
from datetime import timedelta
from functools import partial
from typing import Annotated

from django.utils import timezone
from pydantic import Field

from jobs.content.fields import REFERENCES, SOURCES
from jobs.content.paths import slug
from jobs.models import Attachment, Job, Page
from jobs.pipelines.base_schema import Line, Table
from jobs.sdk import Effect, Outputs, StepContext, StepError, step
from jobs.values import Fields, clean_text, is_web_address
from jobs.web import own
from jobs.web.download import Download, Limits, download
from jobs.web.text import title_and_text

FRESH_UNTIL = "_fetched_until"
MOST_CHARACTERS = 600_000  # Of all references together, so that the output can be stored.


class FetchOptions(Table):
    allow_hosts: list[Line] = []
    max_bytes: Annotated[int, Field(ge=1, le=10_000_000)] = 3_000_000
    timeout: Annotated[float, Field(gt=0, le=300)] = 15
    max_age_days: Annotated[float, Field(ge=1, le=3650)] = 30


def _is_recent(page: Page, fields: Fields) -> bool:
    return not fields[SOURCES] or bool(fields[FRESH_UNTIL] > timezone.now().isoformat())


@step(
    "fetch",
    options_class=FetchOptions,
    reads=[REFERENCES],
    writes=[SOURCES, FRESH_UNTIL],
    effects=[Effect.CALL_SERVICE],
    codes=["source_gone", "source_unavailable", "source_private", "source_unusable"],
    time_limit=600,
    still_fresh=_is_recent,
)
def fetch(context: StepContext) -> Outputs:
    """Read each reference that is an address.

    Any other, such as a book, is left to the reviewers.
    """
    options = FetchOptions.model_validate(context.settings)
    urls = list(dict.fromkeys(filter(is_web_address, context.fields.get(REFERENCES, []))))
    sources, errors = [], []
    for done, url in enumerate(urls):
        context.progress(done / len(urls), f"Reading {url}")
        try:
            title, text = _keep(context, url, _open(context, url, options))
        except StepError as error:
            errors.append(error)
        else:
            sources.append(
                {"url": url, "title": title, "text": text[: MOST_CHARACTERS // len(urls)]}
            )
    if errors:
        # Waiting for one that is down is no use while another needs a person.
        errors.sort(key=lambda error: error.code == "source_unavailable")
        wait = max(error.retry_after or 0 for error in errors)
        problems = [error.problems[0] for error in errors]
        raise StepError.of(problems, endpoint=errors[0].endpoint, retry_after=wait)
    until = timezone.now() + timedelta(days=options.max_age_days)
    return {SOURCES: sources, FRESH_UNTIL: until.isoformat()}


def _open(context: StepContext, url: str, options: FetchOptions) -> Download:
    if own.is_in_folder(context.site, url):
        return own.read(context.site, url, options.max_bytes)
    return download(url, Limits(options.timeout, options.max_bytes, options.allow_hosts))


def _keep(context: StepContext, url: str, found: Download) -> tuple[str, str]:
    """Keep a source as evidence, and return its title and text.

    A copy is added only when the words have changed, not when an advert has.
    """
    title, text = title_and_text(found)
    if not text:
        context.warn(f"{url} is kept as evidence, but has no text that Mendery can read.")
    digest = hashlib.sha256(text.encode() or found.body).hexdigest()
    copies = Attachment.objects.filter(page=context.host.page, url=url).exclude(digest="")
    last = copies.order_by("id").values_list("digest", flat=True).last()
    if last and last != digest:
        context.warn(f"{url} has changed since it was last read. Both copies are in the evidence.")
    if last != digest:
        name = slug(url.partition("://")[2])[:100] + (
            mimetypes.guess_extension(found.media_type) or ""
        )
        copy = Attachment(title=clean_text(title or url, 300), url=url, file_name=name)
        copy.file, copy.digest, copy.author = found.body, digest, "Fetch"
        context.host.on_record(partial(_save, copy))
    return clean_text(title, 300), text


def _save(copy: Attachment, job: Job) -> None:
    copy.page = job.page
    copy.save()
