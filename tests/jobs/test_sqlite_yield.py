from types import SimpleNamespace

import pytest

from jobs.db import sqlite_yield
from jobs.models import Bookmark
from tests.support.threads import at_once

pytestmark = pytest.mark.database("sqlite")


@pytest.mark.parametrize(("commits", "expected"), [(0, 1), (3, 4), (100, 20)])
def test_long_work_waits_while_others_write_but_not_for_ever(
    committed, monkeypatch, commits, expected
):
    naps = []

    def sleep(seconds):
        naps.append(seconds)
        if len(naps) <= commits:
            at_once(lambda: Bookmark.objects.create(name=len(naps)))

    clock = SimpleNamespace(sleep=sleep, monotonic=lambda: round(sum(naps), 3))
    monkeypatch.setattr(sqlite_yield, "time", clock)

    sqlite_yield.yield_to_other_writers()

    assert len(naps) == expected
