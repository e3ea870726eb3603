"""Fetches the images that a page names by address, so that they go to the site with it."""

from urllib.parse import unquote, urlsplit

from jobs.content import details, images, markdown
from jobs.content.fields import COPIED_IMAGES
from jobs.intake.images import MOST_BYTES, MOST_PER_PAGE, keep, kind_of
from jobs.pipelines.schema import COPY_IMAGES
from jobs.sdk import Outputs, Problem, Setup, StepContext, StepError, step
from jobs.values import Fields, as_text, is_web_address
from jobs.web.download import Limits, download

SECONDS_PER_IMAGE = 20
ALLOWING = " An engineer can allow its host in the pipeline's source.allow_hosts."


def _reads(setup: Setup) -> list[str]:
    return [*details.NAMES["image"], *(["body"] if setup.pipeline.copy_images == "all" else [])]


def _settings(setup: Setup) -> Fields:
    return {"allow_hosts": setup.pipeline.source.allow_hosts}


def _addresses(fields: Fields) -> dict[str, str]:
    """Map each image that is named by its address to the field that names it."""
    text = as_text(fields.get("body"))
    named = dict.fromkeys(images.references(markdown.to_html(text)) if "//" in text else (), "body")
    named[details.one("image", fields)] = details.field_for("image", fields)
    return {url: field for url, field in named.items() if is_web_address(_whole(url))}


@step(
    COPY_IMAGES,
    reads=_reads,
    writes=[COPIED_IMAGES],
    settings=_settings,
    codes=["image_unusable", "image_unavailable"],
    has_work=lambda fields: bool(_addresses(fields)),
)
def copy_images(context: StepContext) -> Outputs:
    site, copied, errors = context.site, [], []
    wanted = {
        url: field
        for url, field in _addresses(context.fields).items()
        if not site.holds(url) or (site.needs_uploads and field != "body")
    }
    if len(wanted) > MOST_PER_PAGE:
        message = f"The page has {len(wanted)} images to copy; the limit is {MOST_PER_PAGE}."
        raise StepError("image_unusable", message, field="body")
    for done, (url, field) in enumerate(wanted.items()):
        context.progress(done / len(wanted), f"Fetching {url}")
        try:
            copied.append(f"{_copy(context, url)} {url}")
        except StepError as error:
            code = "image_unavailable" if error.code == "source_unavailable" else "image_unusable"
            advice = ALLOWING if error.code == "source_private" else ""
            errors.append((Problem(code, f"The image {error}{advice}", field), error))
    if errors:
        # Waiting for one that is down is no use while another needs a person.
        errors.sort(key=lambda pair: pair[0].code == "image_unavailable")
        problems, first = [problem for problem, _ in errors], errors[0][1]
        raise StepError.of(problems, endpoint=first.endpoint, retry_after=first.retry_after)
    return {COPIED_IMAGES: copied} if copied else {}


def _whole(url: str) -> str:
    """Spell an address as a browser would ask for it."""
    return (f"https:{url}" if url.startswith("//") else url).replace(" ", "%20")


def _copy(context: StepContext, url: str) -> str:
    """Fetch and store an image, and return its path on the site."""
    hosts = [*context.settings["allow_hosts"], *context.site.trusted_hosts]
    data = download(_whole(url), Limits(SECONDS_PER_IMAGE, MOST_BYTES, hosts)).body
    if (kind := kind_of(data, unquote(urlsplit(url).path))) is None:
        raise StepError("source_unusable", f"{url} is not a PNG, JPEG, GIF, WebP or AVIF file.")
    keep(*kind, data)
    return kind[1]
