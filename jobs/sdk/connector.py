"""A connector: how pages reach one kind of site."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict

from jobs.sdk.documents import Content, Document, Holding, Post, Receipt, Shown
from jobs.sdk.errors import Problem
from jobs.values import Fields


class SiteOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Connector(ABC):
    kind: ClassVar[str]
    options_class: ClassVar[type[SiteOptions]] = SiteOptions
    remote: ClassVar[bool] = True
    can_unlist: ClassVar[bool] = True
    """It can say noindex, and name another page as the canonical one."""
    takes_structured_data: ClassVar[bool] = True
    runs_elsewhere: ClassVar[bool] = False
    """It takes no pages: it reports its own tasks' failures, and gets corrected fields back."""
    has_inventory: ClassVar[bool] = False
    """It implements `list_posts`."""

    def __init__(self, name: str, base_url: str, options: SiteOptions) -> None:
        self.name, self.base_url, self.options = name, base_url, options

    def url_for(self, path: str) -> str:
        return self.base_url + quote(path)

    def holds(self, url: str) -> bool:
        """Say whether the address is one of this site's."""
        return f"{url}/".startswith(tuple(self.base_url + mark for mark in "/?#"))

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

    @property
    def is_visited(self) -> bool:
        """Whether `read_back` makes a request, which must then wait for the host's turn."""
        return self.remote

    @property
    def layout_version(self) -> str:
        """A value that changes when the same content would come out differently.

        That needs a new revision.
        """
        return ""

    def fit_path(self, path: str, fields: Fields) -> str:
        """Return the nearest path that the site will keep as it is."""
        return path

    def objections(self, content: Content) -> list[Problem]:
        """Return what the site could not take, as far as that is known without calling it."""
        return []

    def read_back(self, url: str, path: str) -> Shown | None:
        """Return the page as a visitor gets it, or None if the site is not to be visited."""
        return None

    def list_posts(self, cursor: str) -> tuple[Sequence[Post], str]:
        """Return some of what the site holds, and the cursor of the rest. Both ends are ""."""
        return [], ""

    def survey(self) -> Mapping[str, Sequence[str]]:
        """Map each page's id to the paths of its files and redirects, on a site with a `folder`."""
        return {}

    def write_index(self, pages: Mapping[int, Sequence[tuple[str, str]]]) -> set[int]:
        """Rewrite these numbered lists of URLs and titles, on a site with a `folder`.

        Returns the numbers of other lists that must now be rewritten too.
        """
        return set()

    @abstractmethod
    def publish(self, document: Document, guard: Callable[[], None]) -> Receipt:
        """Make the document live, or take it down if it is `withdrawn`.

        Call `guard` as late as possible before each write.
        """

    @abstractmethod
    def look_up(self, document: Document) -> Holding | None:
        """Ask the site about the document's page. None means that it cannot tell."""

    @abstractmethod
    def check(self) -> None:
        """Raise `StepError` if the site could not be written to. Must change nothing."""
