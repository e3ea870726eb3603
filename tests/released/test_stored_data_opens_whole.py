"""On PostgreSQL this is also the move from SQLite."""

import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "release", sorted(each.parent.name for each in HERE.glob("*/database.sql"))
)
def test_a_releases_backup_restores_reads_the_same_and_carries_on(another, release, tmp_path):
    with closing(sqlite3.connect(tmp_path / "database")) as database:
        database.executescript((HERE / release / "database.sql").read_text())
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as backup:
        backup.write(HERE / release / "manifest.json", "manifest.json")
        backup.write(tmp_path / "database", "database")

    restored = (new := another()).command("restore", tmp_path / "backup.zip")
    assert (restored.returncode, restored.stderr) == (0, "")
    new.python((HERE / "reading.py").read_text(), HERE / release)
