import os
from argparse import ArgumentParser
from typing import Any

import httpx
from django.conf import settings
from django.db import connection

from config.drain import drain
from config.listening import add_address, address_of, listen
from config.management.commands.worker import add_workers
from config.supervisor import Child, supervise
from jobs.accounts.models import User
from jobs.accounts.roles import Role
from repair.management.base import MenderyCommand, Subject
from repair.operations import demo
from repair.operations.accounts import add_account

FIRST_ACCOUNT = "admin"


class Command(MenderyCommand):
    help = "Run the web server, a worker and the scheduler together."
    subject = Subject.RUNNING

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="load sample sites and pages")
        add_address(parser)
        add_workers(parser)

    def handle(self, *, host: str, port: int, workers: int, **options: Any) -> None:
        with listen(host, port) as listener:
            self.address, self.announced = address_of(listener), False
            if not os.environ.get("MENDERY_URL"):  # For the links in mail, on whichever port.
                os.environ["MENDERY_URL"] = self.address
            self.passwords = self._make_accounts(with_demo=options["demo"])
            try:
                if options["demo"] and not demo.is_loaded():
                    self.say("Running the demo's pages through their pipelines ...")
                    demo.load(drain)
                connection.close()
                descriptor = listener.fileno()
                children = [
                    Child("web", f"--socket={descriptor}", descriptors=[descriptor]),
                    Child("worker", f"--workers={workers}", gives_way=True),
                    Child("scheduler", gives_way=True),
                ]
                supervise(children, self._announce_when_ready)
            finally:
                if self.passwords and not self.announced:
                    self._say_how_to_sign_in()  # They cannot be shown later.
        self.say("Mendery has stopped.")

    def _make_accounts(self, *, with_demo: bool) -> dict[str, str]:
        passwords = {}
        if not User.objects.exists():
            passwords[FIRST_ACCOUNT] = add_account(FIRST_ACCOUNT, list(Role), "The first account.")
        return passwords | (demo.add_accounts() if with_demo else {})

    def _announce_when_ready(self) -> None:
        if self.announced:
            return
        try:
            httpx.get(f"{self.address}healthz", timeout=1, trust_env=False)
        except httpx.TransportError:
            return
        self.announced = True
        public = f", for {settings.MENDERY_URL}/" if settings.MENDERY_HAS_TLS else ""
        self.say("", f"Mendery is running at {self.address}{public}", "")
        self._say_how_to_sign_in()
        self.say("", f"Its data is in {settings.MENDERY_HOME}. Press Ctrl-C to stop.")

    def _say_how_to_sign_in(self) -> None:
        for name, password in self.passwords.items():
            self.say(f"  Sign in as {name} with the password {password}")
        shown = "Passwords are shown only this once" if self.passwords else "Sign in as before"
        self.say(f"  {shown}. To set a new password: mendery changepassword NAME")
