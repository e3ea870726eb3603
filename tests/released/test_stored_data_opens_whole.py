"""On PostgreSQL, restoring a release's backup is also the move from SQLite."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ABANDONED = HERE / "0.1-abandoned"
RELEASES = sorted(each.parent.name for each in HERE.glob("*/database.sql"))
RELEASES.remove(ABANDONED.name)


def database_of(folder, tmp_path):
    with closing(sqlite3.connect(tmp_path / "database")) as database:
        database.executescript((folder / "database.sql").read_text())
    return tmp_path / "database"


def restore(installation, folder, tmp_path, *options):
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as backup:
        backup.write(folder / "manifest.json", "manifest.json")
        backup.write(database_of(folder, tmp_path), "database")
    return installation.command("restore", tmp_path / "backup.zip", *options)


@pytest.mark.parametrize("release", RELEASES)
def test_a_releases_backup_restores_reads_the_same_and_carries_on(another, release, tmp_path):
    restored = restore(new := another(), HERE / release, tmp_path)

    assert (restored.returncode, restored.stderr) == (0, "")
    new.python((HERE / "reading.py").read_text(), HERE / release)


@pytest.mark.parametrize(
    "way", ["restore", pytest.param("migrate", marks=pytest.mark.database("sqlite"))]
)
def test_what_release_0_1_abandoned_is_kept_and_never_published(another, way, tmp_path):
    new = another()
    for name, content in json.loads((ABANDONED / "files.json").read_text()).items():
        (new.home / name).parent.mkdir(parents=True, exist_ok=True)
        (new.home / name).write_bytes(content.encode("latin-1"))

    if way == "restore":
        upgraded = restore(new, ABANDONED, tmp_path)
    else:
        new.env["MENDERY_DATABASE_URL"] = f"sqlite:///{database_of(ABANDONED, tmp_path)}"
        upgraded = new.command("migrate")

    assert (upgraded.returncode, upgraded.stderr) == (0, "")
    new.python((HERE / "reading_abandoned.py").read_text(), ABANDONED)
