"""A source at an address on loopback, for the scenario's pipeline."""

import csv
import json
from hashlib import sha256
from io import StringIO

from django.core.management import call_command

from jobs.accounts.actors import COMMAND_LINE
from jobs.models import Pipeline
from repair.imports.pulls import pull


def as_csv(rows):
    writer = csv.DictWriter(text := StringIO(), list({n: None for row in rows for n in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def json_of(*command):
    call_command(*command, "--json", stdout=(out := StringIO()))
    return json.loads(out.getvalue())


class Feed:
    def __init__(self, scenario, web):
        self.scenario, self.web = scenario, web
        self.table = {"url": f"{web.url}/feed", "allow_hosts": [web.host]}

    def apply(self, source=(), **changes):
        return self.scenario.apply(source=self.table | dict(source), **changes)

    def serve(self, content):
        """Serve rows or bytes, with an ETag."""
        body = content if isinstance(content, bytes) else as_csv(content)
        tag = f'"{sha256(body).hexdigest()}"'

        def answer(handler):
            is_known = handler.headers.get("If-None-Match") == tag
            handler.reply(*((304,) if is_known else (200, body, {"ETag": tag})))

        self.web.pages["/feed"] = answer

    def pull(self, content=None):
        """Pull, do all the work that follows, and return the pull."""
        if content is not None:
            self.serve(content)
        pulled = pull(COMMAND_LINE, Pipeline.objects.filter(name="towns").first() or self.apply())
        self.scenario.run()
        pulled.refresh_from_db()
        return pulled
