"""What is sent to a site, and what a site says back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from jobs.sdk.problem import Problem
from jobs.values import Fields

SEO_FIELDS = ("seo_title", "description", "canonical", "robots")


@dataclass(frozen=True)
class Content:
    """What readers get. `html` is sanitised; every other value is plain text."""

    path: str
    url: str
    title: str
    description: str
    canonical: str
    robots: str
    language: str
    html: str
    date: str = ""
    """ISO 8601, in UTC."""
    author: str = ""
    categories: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    post_type: str = ""
    image: str = ""
    """The URL of the featured image."""
    images: list[str] = field(default_factory=list)
    """The paths at which `html` and `image` expect the files that were imported with the page."""
    aliases: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """The URLs that the `link` step added to `html`."""
    redirect_to: str = ""
    """A URL to send visitors on to. The page is then only there for those who are not sent."""
    withdrawn: bool = False
    layout_version: str = ""
    structured_data: str = ""
    """The pipeline's own JSON-LD, as the text of a JSON list. Escape "<" before it goes in HTML."""
    seo_title: str = ""
    """The title for search results, if it differs from the heading."""
    image_alt: str = ""
    site_fields: Fields = field(default_factory=dict)
    """The values for the pipeline's `site_fields`, under the site's names. Some may be empty."""
    seo_fields: list[str] = field(default_factory=list)
    """For a site that `has_seo_fields`: which of `SEO_FIELDS` it may be sent."""
    shortcodes: list[str] = field(default_factory=list)
    """The names of the shortcodes in `html` that the site is meant to run."""

    @property
    def indexable(self) -> bool:
        return not self.withdrawn and "noindex" not in self.robots and self.canonical == self.url


@dataclass(frozen=True)
class Image:
    media_type: str
    data: bytes


def _no_image(path: str) -> Image:
    raise LookupError(path)


def _held_by_nobody(page_id: str, file: Path) -> bool:
    return False


@dataclass(frozen=True)
class Document:
    """One revision of one page, addressed to a site."""

    page_id: str
    page_key: str
    revision: int
    content: Content
    former_paths: tuple[str, ...] = ()
    """Paths that should redirect to it, its aliases among them."""
    remote_id: str = ""
    correlation_id: str = ""
    remote_stamp: str = ""
    """From the last receipt, or from someone's version that a person chose to overwrite."""
    confirmed: "Document | None" = None
    """What that receipt was for. Given only with a stamp, and not when overwriting."""
    read_image: Callable[[str], Image] = _no_image
    left_paths: tuple[str, ...] = ()
    """For a site with a `folder`: paths that are no longer the page's, where it may have a file."""
    is_held: Callable[[str, Path], bool] = _held_by_nobody
    """For such a site: whether the page with this id holds, right now, a path to this file."""

    @property
    def idempotency_key(self) -> str:
        return f"{self.page_id}-{self.revision}"


@dataclass(frozen=True)
class Receipt:
    """The site confirmed a write. An empty `url` means the one that we asked for."""

    url: str = ""
    remote_id: str = ""
    stamp: str = ""
    """Changes whenever anyone edits the page on the site."""
    warnings: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()
    """What the site left out of a write that it took. The write counts, and the job stops."""


class PostStatus(StrEnum):
    PUBLIC = "public"
    HIDDEN = "hidden"
    TRASHED = "trashed"
    DELETED = "deleted"


@dataclass(frozen=True)
class Post:
    """Something on a site, as other people left it. Its `html` is not sanitised."""

    remote_id: str
    status: str
    path: str = ""
    url: str = ""
    title: str = ""
    description: str = ""
    html: str = ""
    date: str = ""
    post_type: str = ""
    stamp: str = ""
    page_id: str = ""
    """Of the page that Mendery made it for, if it did."""
    fields: Fields = field(default_factory=dict)
    """What it holds for `SEO_FIELDS` and for `site_fields`, as far as that is known."""
    changed: tuple[str, ...] = ()
    """What others have changed since our last write, if that is known. It names keys of `fields`,
    parts of `Content`, and "excerpt" for this post's own `description`."""


@dataclass(frozen=True)
class Holding:
    """What the site holds for a page: no revision at all, or the one named."""

    revision: int | None
    receipt: Receipt = Receipt()
    complete: bool = True
    """False if the page is public but the rest of its write is still to do."""
    staged: bool = False
    """The receipt is for a draft there, which is not public."""
    theirs: Post | None = None
    """Someone has changed or removed it there since our last write."""
    rendered: str = ""
    """The text as the site shows it, if it alters what it is sent."""
    altered: bool = False
    """Readers get something in the page's place, but it is no revision as we wrote it."""
    head: Mapping[str, str] = field(default_factory=dict)
    """From a CSS selector to the text or `content` that a visitor must get for it."""


@dataclass(frozen=True)
class Shown:
    status: int
    html: str
    robots_header: str = ""
    location: str = ""
    canonical_header: str = ""
    """The address that a Link header names as the canonical one."""


@dataclass(frozen=True)
class Note:
    """A sentence on a site's screen."""

    text: str
    is_shortcoming: bool = False
