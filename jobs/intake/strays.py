"""Finds the page of a row whose key is new, among the pages whose key is not simply their row's.

Those came from a row with no key or a repeated one, or a person has corrected their key.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from django.db.models import Exists, OuterRef, Q

from jobs.content.fields import is_internal
from jobs.models import Job, Override, Page, Pipeline
from jobs.planning.work import last_imported
from jobs.values import Fields, as_text, digest

MADE_UP_KEY = re.compile(r"row-[0-9a-f]{12}|.+~\d+", re.DOTALL)


class Strays:
    def __init__(
        self, pipeline: Pipeline, key_field: str, title_of: Callable[[Fields], str]
    ) -> None:
        self.pipeline, self.key_field, self.title_of = pipeline, key_field, title_of

    def key_for(self, fields: Fields) -> str:
        """Return the key of the one page that a row is like, or ""."""
        return next(filter(None, map(self._keys.get, self._likenesses(fields))), "")

    @cached_property
    def _keys(self) -> dict[str, str]:
        corrected = Override.objects.filter(page=OuterRef("pk"), field=self.key_field)
        is_odd = Q(key__startswith="row-") | Q(key__contains="~") | Exists(corrected)
        is_wanted = ~Q(live_revision=None) | Exists(Job.objects.open().filter(page=OuterRef("pk")))
        keys: dict[str, str] = {}
        for page in self.pipeline.pages.filter(is_odd, is_wanted, imported=True).iterator():
            given = corrected_key(page, self.key_field)
            if given or MADE_UP_KEY.fullmatch(page.key):
                own = [digest(["key", given])] if given else []
                for likeness in {*own, *self._likenesses(last_imported(page))}:
                    keys[likeness] = "" if likeness in keys else page.key
        return keys

    def _likenesses(self, fields: Fields) -> Iterator[str]:
        """Yield what a row is known by, the surest first."""
        yield digest(
            {n: v for n, v in fields.items() if n != self.key_field and not is_internal(n)}
        )
        if key := as_text(fields.get(self.key_field)):
            yield digest(["key", key])
        if title := self.title_of(fields):
            yield digest(["title", title])


def corrected_key(page: Page, key_field: str) -> str:
    return as_text(page.overrides.filter(field=key_field).values_list("value", flat=True).first())
