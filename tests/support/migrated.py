"""A migrated SQLite database, made once for each state of the code and then copied."""

import fcntl
import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from importlib.metadata import distributions
from pathlib import Path

from tests.support.installation import MENDERY, ROOT

CACHE = ROOT / ".pytest_cache" / "migrated"
PACKAGES = ["config", "jobs", "repair"]


def fingerprint(root=ROOT):
    """Hash all of the product's code, since a migration or a hook after it may import any."""
    libraries = sorted(f"{each.name} {each.version}" for each in distributions())
    digest = hashlib.sha256(repr([sys.version, sqlite3.sqlite_version, libraries]).encode())
    for file in sorted(file for name in PACKAGES for file in (root / name).rglob("*.py")):
        digest.update(f"\0{file.relative_to(root)}\0".encode() + file.read_bytes())
    return digest.hexdigest()


def copy_to(file):
    """One test process migrates, and the others wait for it."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        cached = CACHE / f"{fingerprint()}.sqlite3"
        if not cached.exists():
            for outdated in CACHE.glob("*.sqlite3"):
                outdated.unlink()
            _migrate(cached)
        shutil.copyfile(cached, file)


def _migrate(file):
    with tempfile.TemporaryDirectory(dir=CACHE) as home:
        draft = Path(home, ".private", "mendery.sqlite3")
        env = os.environ | {"MENDERY_HOME": home, "MENDERY_DATABASE_URL": ""}
        subprocess.run([*MENDERY, "migrate", "--verbosity=0"], env=env, cwd=ROOT, check=True)
        with closing(sqlite3.connect(draft)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        draft.rename(file)
