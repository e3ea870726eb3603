"""What the earlier rows of a forecast would have reserved."""

import sqlite3
from collections.abc import Iterator, MutableMapping

from jobs.models import Page, Pipeline, Reservation


class StoredClaims(MutableMapping[str, Reservation]):
    """They are kept in a temporary file, as an import's keys are."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.file = pipeline, sqlite3.connect("", check_same_thread=False)
        self.file.execute(
            "CREATE TABLE claims (key PRIMARY KEY, kind, path, page, page_key, title) WITHOUT ROWID"
        )

    def __getitem__(self, key: str) -> Reservation:
        if not (found := self.file.execute("SELECT * FROM claims WHERE key = ?", [key]).fetchone()):
            raise KeyError(key)
        _, kind, path, page_id, page_key, title = found
        page = Page(pk=page_id, pipeline=self.pipeline, key=page_key, title=title, source={})
        return Reservation(page=page, key=key, kind=kind, path=path)

    def __setitem__(self, key: str, claim: Reservation) -> None:
        row = [key, str(claim.kind), claim.path, claim.page.pk, claim.page.key, claim.page.title]
        self.file.execute("INSERT OR REPLACE INTO claims VALUES (?, ?, ?, ?, ?, ?)", row)

    def __delitem__(self, key: str) -> None:
        self.file.execute("DELETE FROM claims WHERE key = ?", [key])

    def __iter__(self) -> Iterator[str]:
        return (key for [key] in self.file.execute("SELECT key FROM claims"))

    def __len__(self) -> int:
        return int(self.file.execute("SELECT count(*) FROM claims").fetchone()[0])
