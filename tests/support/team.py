"""A team's own Celery app, in processes of its own on a real broker."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

from tests.support.installation import ROOT, Process
from tests.support.waiting import PATIENCE


class Team:
    def __init__(self, mendery, folder, app, **env):
        self.mendery, self.folder, self.app, self.python = mendery, folder, app, sys.executable
        self.env = {n: v for n, v in os.environ.items() if not n.startswith(("DJANGO", "MENDERY"))}
        self.env |= {"MENDERY_SPOOL": str(folder / "spool"), **env}
        self.workers = []

    def run(self, *arguments):
        command = [self.python, *map(str, arguments)]
        subprocess.run(command, env=self.env, cwd=self.folder, check=True, timeout=PATIENCE)

    def spawn(self, name, *arguments):
        log = self.folder / f"{len(self.mendery.processes)}-team-{name}.log"
        self.mendery.processes.append(
            Process([self.python, "-m", name, *arguments], self.env, log, self.folder)
        )
        return self.mendery.processes[-1]

    def worker(self, *options):
        alone = ["--without-mingle", "--without-gossip", f"--hostname=w{len(self.workers)}@here"]
        options = ["--loglevel=INFO", "--concurrency=2", *alone, *options]
        self.workers.append(self.spawn("celery", "-A", self.app, "worker", *options))
        self.workers[-1].says(r" ready\.")
        return self.workers[-1]

    def waiting(self, folder):
        return sorted(self.folder.glob(f"spool/*/{folder}/*.json"))


class Newsroom(Team):
    """A copy of the project in examples/."""

    def __init__(self, mendery, url, broker):
        folder = shutil.copytree(ROOT / "examples/newsroom", mendery.home / "newsroom")
        token = mendery.command("connect", "newsroom").stdout.strip()
        env = {"BROKER_URL": broker.url, "MENDERY_URL": url, "MENDERY_TOKEN": token}
        super().__init__(
            mendery, folder, "newsroom", DJANGO_SETTINGS_MODULE="newsroom.settings", **env
        )
        self.run("-m", "django", "migrate", "-v0")

    def write(self, *arguments):
        self.run("-m", "django", "write", *arguments)

    def sql(self, statement):
        with closing(sqlite3.connect(self.folder / "db.sqlite3", timeout=PATIENCE)) as db, db:
            return db.execute(statement).fetchall()

    def page(self, pk):
        """What a reader gets."""
        path = self.folder / f"site/{pk}.html"
        return path.read_text() if path.exists() else None

    def runs(self):
        """How many times draft, enrich and publish have been started."""
        logs = "".join(worker.log.read_text() for worker in self.workers).splitlines()
        received = [line for line in logs if line.endswith("] received")]
        names = ("draft", "enrich", "publish")
        return tuple(sum(f"tasks.{name}[" in line for line in received) for name in names)
