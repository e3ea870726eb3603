"""Runs the jobs that a worker has leased together. One job is a group of one.

Each job's runner goes on until it needs a commit, and one transaction then serves them all. A job
that stops, or loses its lease, leaves the group, and the rest go on.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence

from django.db import close_old_connections, connection, transaction

from jobs import logs
from jobs.engine import leases
from jobs.engine.heartbeat import NO_PROGRESS, PATIENCE_SECONDS
from jobs.engine.locks import lock_jobs
from jobs.engine.runner import Runner, Worker
from jobs.engine.time_limit import watchdog
from jobs.models import Job, sets
from jobs.planning.plan import Plan

logger = logging.getLogger(__name__)


class Group:
    def __init__(self, jobs: Sequence[Job], worker: Worker) -> None:
        self.jobs, self.worker = jobs, worker

    def run(self) -> None:
        heartbeat = self.worker.heartbeat
        heartbeat.tokens = [job.lease.token for job in self.jobs]
        try:
            until = time.monotonic() + PATIENCE_SECONDS
            runners = [Runner(plan, self.worker, until) for plan in Plan.load_all(self.jobs)]
            while runners := [runner for runner in runners if self._advance(runner)]:
                heartbeat.tokens = [runner.lease.token for runner in runners]
                runners = self._commit(runners)
        except Exception:
            self._drop(self.jobs)
        finally:
            watchdog.stand_down()
            heartbeat.tokens, heartbeat.progress = (), NO_PROGRESS

    def _advance(self, runner: Runner) -> bool:
        """Run a job's steps until it needs a commit. Say whether it is still in the group."""
        with logs.about(runner.job.pk, runner.job.correlation_id):
            try:
                self.worker.heartbeat.turn = runner.lease.token, time.monotonic()
                runner.advance()
            except leases.LeaseLost:
                runner.lose()
            except Exception:
                self._drop([runner.job])
            else:
                return True
            finally:
                self.worker.heartbeat.turn = None
        return False

    def _commit(self, runners: Sequence[Runner]) -> list[Runner]:
        """Record what these jobs have done, and return those that go on."""
        watchdog.stand_down()
        ours, lost = list[Runner](), list[Runner]()
        with transaction.atomic():
            locked = lock_jobs({each.job.pk: each.job.page_id for each in runners}, "lease")
            for runner, job in zip(runners, locked, strict=True):
                if leases.is_ours(job, runner.lease):
                    runner.adopt(job)
                    ours.append(runner)
                else:
                    lost.append(runner)
            pages = [runner.job.page_id for runner in ours]
            with sets.together(pages):
                _grant_wishes(ours)
            # Each part needs the ids of the rows that the one before has made.
            for part in (Runner.record, Runner.move_on):
                with sets.together(pages):
                    for runner in ours:
                        with logs.about(runner.job.pk, runner.job.correlation_id):
                            part(runner)
        for runner in lost:
            runner.lose()
        return [runner for runner in ours if runner.leased]

    def _drop(self, jobs: Sequence[Job]) -> None:
        """Give up on jobs, since the database has gone away or the engine has a bug.

        Their leases run out, and the rescue records that: the one write that needs nothing from
        this process.
        """
        for job in jobs:
            with logs.about(job.pk, job.correlation_id):
                logger.exception("%s was dropped.", job)
        if not connection.in_atomic_block:
            close_old_connections()


def _grant_wishes(runners: Sequence[Runner]) -> None:
    """Grant what steps have gone on as if they had, and take back the steps that were wrong to."""
    asking = defaultdict(list)
    for runner in runners:
        for call in [call for call in runner.finished if call.wish]:
            assert call.wish
            if runner.plan_holds:
                asking[call.wish.grant].append((runner, call))
            else:
                runner.take_back(call)
    for grant, calls in asking.items():
        wishes = [(runner.page, call.wish.wanted) for runner, call in calls if call.wish]
        granted = grant(wishes)
        for runner, call in calls:
            if runner.page.pk not in granted:
                runner.take_back(call)
