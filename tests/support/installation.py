"""Real `mendery` processes, on the database and in the home of the test that starts them."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from django.db import connection

from jobs.engine import presence
from jobs.models import Job, Lease, Presence, SitemapChange
from jobs.models.states import MOVING
from tests.support.waiting import PATIENCE, until

ROOT = Path(__file__).parents[2]
MENDERY = [sys.executable, "-m", "config"]


class Process:
    def __init__(self, command, env, log, cwd=ROOT):
        self.log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(
                command,
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def says(self, pattern):
        def found():
            ended = self.popen.poll() is not None
            match = re.search(pattern, self.log.read_text())
            assert match or not ended, self.log.read_text()
            return match

        return until(found, f"the output {pattern}")

    def signal_all(self, number):
        """The process and its children, as the failure of their machine would."""
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, number)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.popen.wait()

    def stop(self, number=signal.SIGTERM):
        self.popen.send_signal(number)
        return self.popen.wait(PATIENCE)


class Installation:
    def __init__(self, home, broker_url=""):
        self.home, self.processes = home, []
        database = connection.settings_dict
        url = f"sqlite:///{database['NAME']}"
        if connection.vendor == "postgresql":
            url = f"postgresql://mendery@127.0.0.1:{database['PORT']}/{database['NAME']}"
        self.env = {
            "MENDERY_HOME": str(home),
            "MENDERY_DATABASE_URL": url,
            "MENDERY_BROKER_URL": broker_url,
        }

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            if process.popen.poll() is None:
                process.kill()
            if output := process.log.read_text().strip():
                print(f"--- {process.log.name}\n{output[-3000:]}", file=sys.stderr)

    def spawn(self, *arguments):
        log = self.home / f"{len(self.processes)}-{arguments[0]}.log"
        self.processes.append(Process([*MENDERY, *arguments], os.environ | self.env, log))
        return self.processes[-1]

    def command(self, *arguments, stdin=""):
        return subprocess.run(
            [*MENDERY, *map(str, arguments)],
            env=os.environ | self.env,
            cwd=ROOT,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    def python(self, code, *arguments):
        env = os.environ | self.env | {"DJANGO_SETTINGS_MODULE": "config.settings"}
        subprocess.run([sys.executable, "-c", code, *map(str, arguments)], env=env, check=True)

    def worker(self, slots=1):
        worker = self.spawn("worker", f"--workers={slots}")
        ours = presence.present(Presence.Kind.WORKER).filter(name__endswith=f":{worker.popen.pid}")
        until(ours.exists, "the worker to take a message")
        return worker

    def web(self, processes=1):
        return self.spawn("web", "--port=0", f"--processes={processes}").says(r"(http://\S+)/\n")[1]

    def up(self, slots=1):
        """A scheduler and a worker. Returns the worker."""
        self.spawn("scheduler")
        return self.worker(slots)

    def settle(self, patience=PATIENCE):
        def at_rest():
            busy = [Job.objects.filter(state__in=MOVING), Lease.objects, SitemapChange.objects]
            return not any(rows.exists() for rows in busy)

        until(at_rest, "every job to come to rest", patience)
