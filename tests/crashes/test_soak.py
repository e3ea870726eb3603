"""Jobs, kills, restarts and repairs, all at once. `--soak` runs it at full length."""

import os
import random
import shutil
import signal
import time
from collections import Counter
from contextlib import suppress

import pytest
from django.db import connection

from jobs.errors import Refusal
from jobs.models import Failure, Job, Lease, Page, State, WriteIntent
from repair.actions.repair import repair
from tests.crashes.conftest import QUICK_RETRIES, states
from tests.support.scenario import STATIC, town
from tests.support.waiting import PATIENCE, until

SET_UPS = [
    pytest.param("files", marks=pytest.mark.database("sqlite")),
    pytest.param("redis", marks=pytest.mark.database("postgresql")),
    pytest.param("rabbitmq", marks=pytest.mark.database("postgresql")),
]


class Chaos:
    def __init__(self, mendery, broker, postgresql, chance):
        self.mendery = mendery
        self.broker = broker
        self.postgresql = postgresql
        self.chance = chance
        self.scheduler = mendery.spawn("scheduler")
        self.workers = [mendery.worker(), mendery.worker()]
        self.struck = Counter()
        self.bag = []

    def strike(self):
        """Each kind comes up once before any comes up again."""
        if not self.bag:
            self.bag = [self.kill_a_worker, self.kill_a_busy_process] * 2
            self.bag += [self.stop_a_worker, self.kill_the_scheduler, self.wipe_the_broker]
            self.bag += [self.crash_the_database] if self.postgresql else [self.kill_a_worker]
            self.chance.shuffle(self.bag)
        fault = self.bag.pop()
        fault()
        self.struck[fault.__name__] += 1

    def kill_a_worker(self):
        self.workers.pop(self.chance.randrange(2)).kill()
        self.workers.append(self.mendery.worker())

    def stop_a_worker(self):
        assert self.workers.pop(self.chance.randrange(2)).stop() == 0
        self.workers.append(self.mendery.worker())

    def kill_a_busy_process(self):
        ours = {worker.popen.pid for worker in self.workers}
        for name in Lease.objects.values_list("worker", flat=True):
            with suppress(ProcessLookupError):
                if os.getpgid(pid := int(name.rpartition(":")[2])) in ours:
                    return os.kill(pid, signal.SIGKILL)
        return self.kill_a_worker()

    def kill_the_scheduler(self):
        self.scheduler.kill()
        self.scheduler = self.mendery.spawn("scheduler")

    def wipe_the_broker(self):
        if self.broker.url:
            self.broker.restart()
        else:
            shutil.rmtree(self.mendery.home / ".private/broker", ignore_errors=True)

    def crash_the_database(self):
        connection.close()
        self.postgresql.restart()


def repair_what_is_stuck(editor):
    stuck = list(Job.objects.exclude(stuck_at=None))
    for job in stuck:
        values = {"missing_field": {"region": "Mended"}, "url_conflict": {"path": f"/{job.pk}/"}}
        with suppress(Refusal):
            repair(editor, job, values=values.get(job.failure.code), reason="In the soak.")
    return stuck


@pytest.mark.parametrize("broker", SET_UPS, indirect=True)
def test_soak(scenario, mendery, broker, postgresql, cms, editor, request):
    rounds, rows_a_round = (100, 20) if request.config.getoption("soak") else (8, 14)
    chance = random.Random(request.config.getoption("soak_seed"))
    scenario.site = STATIC
    scenario.apply("static", site="files", retry=QUICK_RETRIES)
    chaos, regions = Chaos(mendery, broker, postgresql, chance), {}

    for number in range(rounds):
        for pipeline in ("towns", "static"):
            keys = [f"{pipeline}-{number}-{n}" for n in range(rows_a_round // 2)]
            rows = [town(key, region="" if chance.random() < 0.05 else key) for key in keys]
            rows[-1]["name"] = rows[0]["name"]  # These two want one URL.
            rows[-1]["region"] = "Elsewhere"
            if number:  # And an earlier page changes, wherever its job has got to.
                rows.append(town(f"{pipeline}-{chance.randrange(number)}-1", region=f"R{number}"))
            regions |= {row["id"]: row["region"] for row in rows}
            scenario.add(*rows, pipeline=pipeline)
        cms.faults.append(chance.choice(["lose reply", "drop", (503,), (500,)]))
        started = Job.objects.filter(state=State.QUEUED).count()
        until(lambda n=started: Job.objects.filter(state=State.QUEUED).count() < n or not n, "work")
        time.sleep(chance.random() * 0.3)
        chaos.strike()
        repair_what_is_stuck(editor)

    for _ in range(5):
        mendery.settle(5 * PATIENCE)
        if not repair_what_is_stuck(editor):
            break
    until(lambda: not Page.objects.filter(needs_recheck=True).exists(), "rechecks")
    until(lambda: not WriteIntent.objects.exists(), "writes to be settled")
    mendery.settle()

    print(f"\n{Job.objects.count()} jobs; {chaos.struck.total()} faults: {dict(chaos.struck)}")
    print(f"Failures: {dict(Counter(Failure.objects.values_list('code', flat=True)))}")
    assert states() == {State.COMPLETED}
    pages = {page.key: page for page in Page.objects.all()}
    assert set(pages) == set(regions)
    for key, page in pages.items():
        html = scenario.html(page.path) if key.startswith("static") else cms.live(key)["html"]
        assert f"in {scenario.fields(key)['region']}." in html
        assert scenario.fields(key)["region"] in (regions[key], "Mended")
    assert set(cms.writes.values()) == {1}
    on_disk = sorted(f"/{file.parent.name}/" for file in scenario.folder.glob("*/index.html"))
    assert scenario.sitemap() == on_disk
    assert len(on_disk) + len(cms.pages) == len(pages)
    assert scenario.breaches() == []
