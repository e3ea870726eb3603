from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.core.handlers.wsgi import WSGIHandler
from django.db import connection
from django.urls import reverse
from gunicorn.app.base import BaseApplication

from config.cli import loading
from config.listening import add_address, address_of, listen
from config.supervisor import follow_supervisor
from repair.management.base import MenderyCommand, Subject, count


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, **settings: object) -> None:
        self.settings = settings
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.settings.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIHandler:
        """Load all the code before the fork, so that no person's request waits for an import."""
        with loading():
            from config.wsgi import application

            reverse("queue")
        return application


class Command(MenderyCommand):
    help = "Run the web server alone."
    subject = Subject.RUNNING

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_address(parser)
        parser.add_argument("--processes", type=count, default=2, help="default: %(default)s")
        parser.add_argument("--socket", type=int, help=SUPPRESS)  # From the supervisor.

    def handle(self, *, socket: int | None, processes: int, **options: Any) -> None:
        if socket is None:
            listener = listen(options["host"], options["port"])
            self.say(f"Serving the console at {address_of(listener)}")
            socket = listener.detach()
        follow_supervisor()
        connection.close()  # A connection must not cross a fork.
        Server(
            bind=f"fd://{socket}",
            workers=processes,
            threads=8,
            limit_request_line=8190,  # Its most. An address can name a thousand ticked jobs.
            # Longer than Caddy's two minutes, or it would reuse a connection as that closes.
            keepalive=130,
            preload_app=True,
            graceful_timeout=10,
            loglevel="warning",
            control_socket_disable=True,
        ).run()
