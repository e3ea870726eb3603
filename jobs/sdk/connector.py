"""A connector: how pages reach one kind of site."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ConfigDict

from jobs.sdk.documents import Content, Document, Holding, Note, Post, Receipt, Shown
from jobs.sdk.problem import Problem
from jobs.sdk.secrets import typed_or_named
from jobs.values import Fields


class SiteOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    public_only: bool = False
    """A lead gave the site's address, so it must never lead to a private one."""


class Memory:
    """What a connector has learnt about its site. This one forgets; a saved site's does not."""

    def recall(self) -> Fields:
        return {}

    def keep(self, facts: Fields) -> None:
        """Replace what is remembered, for every process."""

    def typed_credential(self) -> str:
        return ""


class Connector(ABC):
    kind: ClassVar[str]
    options_class: ClassVar[type[SiteOptions]] = SiteOptions
    remote: ClassVar[bool] = True
    has_seo_fields: ClassVar[bool] = False
    """It keeps what search engines read in fields that its own editors use too."""
    needs_uploads: ClassVar[bool] = False
    """It cannot show a featured image from an address elsewhere."""
    takes_structured_data: ClassVar[bool] = True
    runs_elsewhere: ClassVar[bool] = False
    """It takes no pages: it reports its own tasks' failures, and gets corrected fields back."""
    has_inventory: ClassVar[bool] = False
    """It implements `list_posts`."""
    credential_key: ClassVar[str] = ""
    """The option that names the variable of its credential, if that can be typed instead."""
    memory: Memory = Memory()

    def __init__(self, name: str, base_url: str, options: SiteOptions) -> None:
        self.name, self.base_url, self.options = name, base_url, options

    @property
    def definition(self) -> Fields:
        """Its table in a pipeline file."""
        options = self.options.model_dump(exclude_unset=True)
        return {"kind": self.kind, "base_url": self.base_url, **options}

    def credential(self) -> str:
        variable = getattr(self.options, self.credential_key)
        return typed_or_named(self.memory.typed_credential(), variable, self.name)

    @property
    def trusted_hosts(self) -> list[str]:
        """Its own host, if an engineer has named that. It may then be a private one."""
        return [] if self.options.public_only else [httpx.URL(self.base_url).netloc.decode()]

    def url_for(self, path: str) -> str:
        return self.base_url + quote(path)

    def address_for(self, path: str, fields: Fields) -> str:
        """Return the address that the site is expected to give a new page, to show to people."""
        return self.url_for(path)

    def holds(self, url: str) -> bool:
        """Say whether the address is one of this site's."""
        return f"{url}/".startswith(tuple(self.base_url + mark for mark in "/?#"))

    @property
    def folder(self) -> Path | None:
        """Where the site's files are, if Mendery keeps them and their sitemap."""
        return None

    @property
    def deploy(self) -> str:
        """The command that takes the `folder` to where it is served, if any."""
        return ""

    @property
    def can_unlist(self) -> bool:
        """Whether it can say noindex, and name another page as the canonical one."""
        return True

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

    def fault_in_field(self, name: str) -> str:
        """Say why a pipeline's `site_fields` cannot name this field, in words to follow "which"."""
        return ""

    def objections(self, content: Content) -> list[Problem]:
        """Return what the site could not take, as far as that is known without calling it."""
        return []

    def is_behind(self, stamp: str) -> bool:
        """Say whether the site has changed since this receipt, so that it may now lack a part.

        Make no request. `look_up` is then asked, and says whether the page is `complete`.
        """
        return False

    def notes(self) -> list[Note]:
        """Say what the site can and cannot be sent, as far as that is known without calling it."""
        return []

    def examine(self) -> Iterator[Note]:
        """Call the site, and say what it has. Raise `StepError` at a fault, and change nothing."""
        self.check()
        yield Note("Mendery can write to it.")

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
