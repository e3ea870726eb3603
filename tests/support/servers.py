"""Private instances of real servers, on loopback."""

import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psycopg

from tests.support.programs import need
from tests.support.waiting import until


def free_port():
    """Below the ephemeral range, so that no connection takes it while its server restarts."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


class Server:
    def __init__(self, port=None):
        self.port, self.process = port or free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix="mendery-server-"))
        self.user = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self.user = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def spawn(self, *command, **env):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                list(map(str, command)),
                env=os.environ | {"HOME": str(self.folder)} | {k: str(v) for k, v in env.items()},
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.user,
            )

    def start(self):
        self.process = self.launch()
        until(self._is_up, f"{type(self).__name__} to start")

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        return self.answers()

    def answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=1):
            return True

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def stop(self):
        if self.process:
            self.signal(signal.SIGKILL)
            self.process.wait()
            until(lambda: not Server.answers(self), "the port to close")
            self.process = None

    def restart(self):
        self.stop()
        self.start()


class PostgreSQL(Server):
    def __init__(self, port, **settings):
        super().__init__(port)
        self.settings = [f"--{name}={value}" for name, value in settings.items()]

    def launch(self):
        postgres, data = Path(need("postgresql")), self.folder / "data"
        if not data.exists():
            options = ["--username=mendery", "--auth=trust", "--encoding=UTF8", "--no-sync"]
            initdb = self.spawn(postgres.with_name("initdb"), data, "--locale=C.UTF-8", *options)
            assert initdb.wait() == 0, (self.folder / "log").read_text()
        return self.spawn(
            postgres, "-D", data, "-p", self.port, "-h", "127.0.0.1", "-k", "", *self.settings
        )

    def new_database(self):
        server, name = f"postgresql://mendery@127.0.0.1:{self.port}", f"another_{uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def answers(self):
        with suppress(psycopg.OperationalError):
            psycopg.connect(f"postgresql://mendery@127.0.0.1:{self.port}/postgres").close()
            return True

    def stop(self):
        """An immediate shutdown: no checkpoint, and crash recovery at the next start."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
            self.process = None


class PgBouncer(Server):
    """With its own defaults, which pool twenty connections by session."""

    def __init__(self, behind):
        super().__init__()
        self.behind = behind

    def launch(self):
        (self.folder / "users").write_text('"mendery" ""\n')
        (self.folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.behind}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\n"
        )
        return self.spawn(need("pgbouncer"), "ini")


class Redis(Server):
    """It saves nothing, so a restart also wipes it."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def launch(self):
        return self.spawn(need("redis"), "--bind", "127.0.0.1", "--port", self.port, "--save", "")


class RabbitMQ(Server):
    epmd = None

    @property
    def url(self):
        return f"amqp://guest:guest@127.0.0.1:{self.port}//"

    def launch(self):
        server = need("rabbitmq")
        if self.epmd is None:  # Erlang would start one itself, and leave it running.
            self.epmd_port = free_port()
            self.epmd = self.spawn("epmd", "-address", "127.0.0.1", "-port", self.epmd_port)
        shutil.rmtree(self.folder / "data", ignore_errors=True)  # A restart also wipes it.
        return self.spawn(
            server,
            ERL_EPMD_PORT=self.epmd_port,
            RABBITMQ_NODENAME="mendery@localhost",
            RABBITMQ_NODE_IP_ADDRESS="127.0.0.1",
            RABBITMQ_NODE_PORT=self.port,
            RABBITMQ_DIST_PORT=free_port(),
            RABBITMQ_MNESIA_BASE=self.folder / "data",
            RABBITMQ_LOG_BASE=self.folder,
            RABBITMQ_CONFIG_FILE=self.folder / "none",
            RABBITMQ_CONF_ENV_FILE=self.folder / "none",
            RABBITMQ_ENABLED_PLUGINS_FILE=self.folder / "plugins",
            RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="+S 1 +sbwt none +sbwtdcpu none +sbwtdio none "
            "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
        )

    def __exit__(self, *exception):
        self.stop()
        if self.epmd:
            self.epmd.kill()
            self.epmd.wait()
        super().__exit__()


class Files:
    """The default broker, which has no server."""

    url = ""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        pass


BROKERS = {"files": Files, "redis": Redis, "rabbitmq": RabbitMQ}
