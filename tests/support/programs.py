"""Finds the programs that some suites need. As a script, its status says whether one is there."""

import os
import shutil
import sys
from pathlib import Path

import pytest

NAMES = {
    "chromium": ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"],
    "mariadb": ["mariadbd", "/usr/sbin/mariadbd"],
    "pgbouncer": ["pgbouncer", "/usr/sbin/pgbouncer"],
    "php": ["php"],
    "postgresql": [
        *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))),
        "postgres",
    ],
    # Debian's wrapper on the PATH would switch to the system's own instance.
    "rabbitmq": ["/usr/lib/rabbitmq/bin/rabbitmq-server", "rabbitmq-server"],
    "redis": ["redis-server", "valkey-server"],
    "rsync": ["rsync"],
}


WORDPRESS = Path(os.environ.get("MENDERY_TEST_WORDPRESS", "/usr/share/wordpress"))


def find(program):
    if program == "wordpress":
        return WORDPRESS if WORDPRESS.is_dir() else None
    return next(filter(None, map(shutil.which, NAMES[program])), None)


def need(program):
    if path := find(program):
        return path
    give_up = pytest.fail if os.environ.get("MENDERY_TEST_NO_SKIPS") else pytest.skip
    return give_up(f"{program} is not installed")


if __name__ == "__main__":
    sys.exit(find(sys.argv[1]) is None)
