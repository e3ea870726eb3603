"""The tests' copy of a migrated database must never be out of date."""

import pytest

from tests.support.migrated import fingerprint


@pytest.mark.parametrize(
    "name", ["jobs/migrations/0002_more.py", "jobs/db/evidence.py", "config/backends.py"]
)
def test_it_is_made_again_when_code_is_added_changed_or_removed(tmp_path, name):
    (file := tmp_path / name).parent.mkdir(parents=True)
    without = fingerprint(tmp_path)
    file.write_text("one")
    first = fingerprint(tmp_path)
    file.write_text("two")

    assert len({without, first, fingerprint(tmp_path)}) == 3
    file.unlink()
    assert fingerprint(tmp_path) == without
