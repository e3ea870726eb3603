"""A small site, and short words for what tests do to it."""

import csv
import json
import struct
import tomllib
import zlib
from datetime import timedelta
from io import StringIO

from django.core.management import call_command
from django.db.models.functions import Now
from django.utils import timezone

from config.drain import drain
from jobs.accounts.actors import COMMAND_LINE
from jobs.models import Decision, Job, Lease, Pipeline, State
from jobs.pipelines import bound
from jobs.pipelines.schema import STANDARD_STEPS
from jobs.planning.plan import Plan
from jobs.publishing import sitemaps
from repair.actions.apply import apply
from repair.actions.import_pages import import_pages
from repair.actions.review import review
from repair.operations.promises import PROMISES
from tests.support import passes
from tests.support.waiting import PATIENCE

TOWNS = """
site = "atlas"
key = "id"
required = ["name", "region"]

[templates]
title = "{{ name }}"
path = "/{{ name | slug }}/"
body = "{{ name }} is a town in {{ region }}."
"""
FOUR_GATES = ["source", "inclusiveness", "readability", "approval"]
AS_GIVEN = {"templates": None, "required": ["title", "body"]}
STATIC = {"kind": "static", "base_url": "https://atlas.example", "folder": "atlas"}


def town(key, name=None, region="Kent", **more):
    return {"id": str(key), "name": name or f"Town {key}", "region": region, **more}


def article(key, **fields):
    return {"id": str(key), "title": f"Article {key}", "body": f"Text {key}.", **fields}


def png(shade=0):
    """One pixel."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header, pixel = struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0), zlib.compress(bytes([0, shade]))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixel) + chunk(b"IEND", b"")
    )


def with_step(name, before="preflight"):
    steps = list(STANDARD_STEPS)
    steps.insert(steps.index(before), name)
    return steps


class Scenario:
    def __init__(self, home):
        self.home, self.folder = home, home / "atlas"
        self.site = STATIC
        self.watching = False  # Whether `run` also adds up the figures and raises alerts.
        self.forget_pipelines()

    def forget_pipelines(self):
        """They are cached by id, and a rollback frees ids for reuse."""
        bound.bind.cache_clear()

    def use_webhook(self, cms, **options):
        site = {"kind": "webhook", "base_url": "https://atlas.example", "url": cms.url}
        self.site = site | {"secret_env": "MENDERY_SECRET_CMS"} | options

    def apply(self, name="towns", dependency=None, **changes):
        definition = {k: v for k, v in (tomllib.loads(TOWNS) | changes).items() if v is not None}
        document = {"site": {definition["site"]: self.site}, "pipeline": {name: definition}}
        apply(COMMAND_LINE, document | {"dependency": dependency or {}}, reason="Set up.")
        return Pipeline.objects.get(name=name)

    def configure(self, **tables):
        apply(COMMAND_LINE, tables, reason="Set up.")

    def table(self, rows):
        path = self.home / "rows.csv"
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
            writer.writeheader()
            writer.writerows(rows)
        return path

    def import_path(self, path, pipeline="towns", **options):
        found = Pipeline.objects.filter(name=pipeline).first() or self.apply(pipeline)
        return import_pages(COMMAND_LINE, found, path, **options)

    def add_files(self, files, **options):
        """Import a folder that holds these, by name."""
        for name, content in files.items():
            (file := self.home / "posts" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.import_path(self.home / "posts", **options)

    def add(self, *rows, **options):
        return self.import_path(self.table(rows), **options)

    def run(self, *rows):
        """Import the rows, do all the work that is due, and return the last row's job."""
        if rows:
            self.add(*rows)
        drain(timeout=PATIENCE, passes=passes.needed(watching=self.watching))
        return self.job(rows[-1]["id"]) if rows else None

    def run_out_the_retries(self):
        self.run()
        while Job.objects.exclude(due_at=None).update(due_at=timezone.now()):
            self.run()

    def conflict(self):
        """Job 2, which wants the URL that job 1 has."""
        return self.run(town(1, "Ashford"), town(2, "Ashford", "Surrey"))

    def conflict_with_a_post(self):
        """Job 70, which wants the URL of a post in the inventory of the site "blog"."""
        self.site = {"kind": "inventoried", "base_url": "https://blog.example"}
        self.apply("posts", site="blog", **AS_GIVEN)
        self.site = STATIC
        self.run()
        self.add(article(70, path="/post-7/"), pipeline="posts")
        self.run()
        return self.job(70)

    def approve_everything(self, key, reviewer):
        """Approve gate after gate, until the job stops for another reason."""
        self.run()
        while self.job(key).state == State.AWAITING_REVIEW:
            review(reviewer, self.job(key), Decision.APPROVE)
            self.run()
        return self.job(key)

    def recheck(self):
        """Every live page, now. Returns the counts."""
        call_command("recheck", "--json", stdout=(out := StringIO()))
        return {name: count for name, count in json.loads(out.getvalue()).items() if count}

    def tamper(self, path, old, new):
        assert old in self.html(path)
        (self.folder / path.strip("/") / "index.html").write_text(self.html(path).replace(old, new))

    def expire_leases(self):
        Lease.objects.update(expires_at=Now() - timedelta(seconds=1))

    def job(self, key):
        return Job.objects.filter(page__key=str(key)).latest("id")

    def page(self, key):
        return self.job(key).page

    def fields(self, key):
        return Plan.load(self.job(key)).fields()

    def steps_run(self, key, run=None):
        attempts = self.job(key).attempts.order_by("id")
        return [each.step for each in attempts if run in (None, each.run)]

    def codes(self, key):
        return [failure.code for failure in self.job(key).failures.order_by("id")]

    def html(self, path):
        return (self.folder / path.strip("/") / "index.html").read_text()

    def sitemap(self):
        return sorted(
            u.removeprefix("https://atlas.example") for u in sitemaps.urls_on_disk(self.folder)
        )

    def breaches(self):
        return [breach for check in PROMISES.values() for breach in check()]
