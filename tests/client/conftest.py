import json
import shutil
from pathlib import Path

import pytest

from jobs.accounts.actors import COMMAND_LINE
from jobs.models import Job, State
from repair.actions.connect import connect
from repair.actions.repair import repair
from tests.support.servers import Redis
from tests.support.team import Team
from tests.support.waiting import until

AT_WORK = (State.QUEUED, State.RUNNING, State.RETRY_WAIT)


class Shop(Team):
    """The app of shop.py. Mendery's own steps run in the test's process."""

    def send(self, *workflows):
        code = ["from celery import *; from shop import *"]
        self.run("-c", "; ".join(code + [f"({each}).delay()" for each in workflows]))

    def breaks(self, *names):
        for path in self.folder.glob("broken-*"):
            path.unlink()
        for name in names:
            (self.folder / f"broken-{name}").touch()

    def calls(self):
        """Those since it was last asked."""
        path = self.folder / "calls"
        lines = path.read_text().splitlines() if path.exists() else []
        path.unlink(missing_ok=True)
        return list(map(json.loads, lines))

    def jobs(self, count=1):
        until(lambda: Job.objects.count() >= count, f"{count} jobs")
        return list(Job.objects.order_by("id"))

    def ask(self, job, scope="onward", **values):
        job = repair(
            self.editor, Job.objects.get(pk=job.pk), values=values, rerun=scope, reason="Why."
        )
        self.scenario.run()
        return job

    def rested(self, job):
        return until(Job.objects.filter(pk=job.pk).exclude(state__in=AT_WORK).first, "its report")

    def rerun(self, job, scope="onward", **values):
        self.calls()
        return self.rested(self.ask(job, scope, **values))


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture
def shop(mendery, scenario, redis, editor):
    folder = mendery.home / "shop"
    folder.mkdir()
    shutil.copy(Path(__file__).with_name("shop.py"), folder)
    env = {"BROKER_URL": redis.url, "BACKEND_URL": redis.url, "MENDERY_URL": mendery.web()}
    shop = Shop(mendery, folder, "shop", MENDERY_TOKEN=connect(COMMAND_LINE, "shop"), **env)
    shop.scenario, shop.editor = scenario, editor
    yield shop
    assert shop.waiting("refused") == []
    assert not any("Signal handler" in worker.log.read_text() for worker in shop.workers)
