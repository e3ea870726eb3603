"""A connector: how pages reach one kind of site."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict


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

    @property
    def indexable(self) -> bool:
        return "noindex" not in self.robots and self.canonical == self.url


@dataclass(frozen=True)
class Document:
    """One revision of one page, addressed to a site."""

    page_id: str
    page_key: str
    revision: int
    content: Content
    former_paths: tuple[str, ...] = ()
    remote_id: str = ""
    correlation_id: str = ""

    @property
    def idempotency_key(self) -> str:
        return f"{self.page_id}-{self.revision}"


@dataclass(frozen=True)
class Receipt:
    """The site confirmed a write. An empty `url` means the one that we asked for."""

    url: str = ""
    remote_id: str = ""


@dataclass(frozen=True)
class Holding:
    """What the site holds for a page: no revision at all, or the one named."""

    revision: int | None
    receipt: Receipt = Receipt()
    complete: bool = True
    """False if the page is public but the rest of its write is still to do."""


class SiteOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Connector(ABC):
    kind: ClassVar[str]
    options_class: ClassVar[type[SiteOptions]] = SiteOptions
    remote: ClassVar[bool] = True

    def __init__(self, name: str, base_url: str, options: SiteOptions) -> None:
        self.name, self.base_url, self.options = name, base_url, options

    def url_for(self, path: str) -> str:
        return self.base_url + quote(path)

    @property
    def folder(self) -> Path | None:
        """Where the site's files are, if Mendery keeps them and their sitemap."""
        return None

    @property
    def idempotent(self) -> bool:
        """Whether sending a document twice has the effect of sending it once."""
        return True

    @property
    def settle_seconds(self) -> float:
        """How long a write whose reply was lost may still take effect."""
        return 0

    @abstractmethod
    def publish(self, document: Document, guard: Callable[[], None]) -> Receipt:
        """Make the document live. Call `guard` as late as possible before each write."""

    @abstractmethod
    def look_up(self, document: Document) -> Holding | None:
        """Ask the site about the document's page. None means that it cannot tell."""

    @abstractmethod
    def check(self) -> None:
        """Raise `StepError` if the site could not be written to. Must change nothing."""
