"""Rows of cities through `drain`, in one process, and through a script with no record at all."""

import csv
import os
import time
from pathlib import Path

import liquid
from markdown_it import MarkdownIt

from jobs.models import Job
from tests.benchmarks.publishing import TEMPLATES
from tests.support.scenario import Scenario


def cities(options, count):
    count = int(count * options.scale)
    if options.file:
        with Path(options.file).open(newline="") as file:
            return list(csv.DictReader(file))[:count]
    made_up = {"country": "Land", "subcountry": "North"}
    return [{"name": f"City {n}", **made_up, "geonameid": n} for n in range(count)]


def only_render_and_write(rows, folder):
    """Each file is as durable as Mendery makes it: synced, renamed, and its folder synced."""
    title, body = (liquid.parse(TEMPLATES[name]) for name in ("title", "body"))
    markdown = MarkdownIt()
    for row in rows:
        (place := folder / str(row["geonameid"])).mkdir(parents=True)
        with (place / "draft").open("w") as file:
            file.write(f"<h1>{title.render(**row)}</h1>{markdown.render(body.render(**row))}")
            file.flush()
            os.fsync(file.fileno())
        (place / "draft").replace(place / "index.html")
        os.fsync(descriptor := os.open(place, os.O_RDONLY))
        os.close(descriptor)


def measure(mendery, options):
    scenario = Scenario(mendery.home)
    scenario.apply(key="geonameid", required=["name", "country", "subcountry"], templates=TEMPLATES)
    scenario.add(*(rows := cities(options, 3000)))
    began = time.monotonic()
    assert mendery.spawn("drain").popen.wait() == 0
    drained = time.monotonic()
    only_render_and_write(rows, mendery.home / "plain")
    plain = time.monotonic() - drained
    assert not Job.objects.exclude(due_at=None).exists()
    return {
        "pages_a_second": round(len(rows) / (drained - began), 1),
        "plain_script_pages_a_second": round(len(rows) / plain),
    }
