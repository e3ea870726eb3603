"""Finds the page of a row whose key is new, among the pages whose key is not simply their row's.

Those came from a row with no key or a repeated one, or a person has corrected their key. A pull
has every row, so there any page's row may have been given another key, and be otherwise the same.
"""

import re
import sqlite3
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

from django.db.models import Exists, OuterRef, Q

from jobs.content.fields import is_internal
from jobs.models import Job, Override, Page, Pipeline
from jobs.models.blob import unpack
from jobs.planning.work import last_imported
from jobs.values import Fields, as_text, digest

MADE_UP_KEY = re.compile(r"row-[0-9a-f]{12}|.+~\d+", re.DOTALL)
PAGES_AT_ONCE = 500


class Strays:
    def __init__(
        self,
        pipeline: Pipeline,
        key_field: str,
        title_of: Callable[[Fields], str],
        *,
        is_pull: bool,
    ) -> None:
        self.key_field, self.title_of, self.is_pull = key_field, title_of, is_pull
        is_wanted = ~Q(live_revision=None) | Exists(Job.objects.open().filter(page=OuterRef("pk")))
        self.pages = pipeline.pages.filter(is_wanted, imported=True)

    def key_for(self, fields: Fields) -> str:
        """Return the key of the one page that a row is like, or "". The surest likeness counts."""
        key, title = as_text(fields.get(self.key_field)), self.title_of(fields)
        likenesses = [self._rest_of(fields), digest(["key", key]), digest(["title", title, ""])]
        if not key:
            likenesses.append(digest(["title", title, "keyed"]))
        for likeness in likenesses:
            found = self._known.execute("SELECT key FROM pages WHERE likeness = ?", [likeness])
            if len(keys := found.fetchmany(2)) == 1:
                return str(keys[0][0])
        return ""

    @cached_property
    def _known(self) -> sqlite3.Connection:
        """A temporary file of what each page is known by, which keeps the memory flat."""
        file = sqlite3.connect("", check_same_thread=False)
        file.execute(
            "CREATE TABLE pages (likeness, key, PRIMARY KEY (likeness, key)) WITHOUT ROWID"
        )
        for pairs in (self._odd_pages(), self._all_pages() if self.is_pull else ()):
            file.executemany("INSERT OR IGNORE INTO pages VALUES (?, ?)", pairs)
        return file

    def _odd_pages(self) -> Iterator[tuple[str, str]]:
        corrected = Override.objects.filter(page=OuterRef("pk"), field=self.key_field)
        is_odd = Q(key__startswith="row-") | Q(key__contains="~") | Exists(corrected)
        for page in self.pages.filter(is_odd).iterator():
            given, row = corrected_key(page, self.key_field), last_imported(page)
            if not (given or MADE_UP_KEY.fullmatch(page.key)):
                continue
            yield self._rest_of(row), page.key
            for key in filter(None, [given, as_text(row.get(self.key_field))]):
                yield digest(["key", key]), page.key
            # A namesake with another key than the one that a person gave is another thing.
            if title := self.title_of(row):
                yield digest(["title", title, "keyed" if given else ""]), page.key

    def _all_pages(self) -> Iterator[tuple[str, str]]:
        stored = self.pages.values_list("key", "source").iterator(PAGES_AT_ONCE)
        while chunk := dict(islice(stored, PAGES_AT_ONCE)):
            yield from zip(map(self._rest_of, unpack(*chunk.values())), chunk, strict=True)

    def _rest_of(self, fields: Fields) -> str:
        return digest(
            {n: v for n, v in fields.items() if n != self.key_field and not is_internal(n)}
        )


def corrected_key(page: Page, key_field: str) -> str:
    return as_text(page.overrides.filter(field=key_field).values_list("value", flat=True).first())
