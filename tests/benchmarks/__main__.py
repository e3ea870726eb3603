import argparse
import json
import os
import sys
from contextlib import ExitStack
from importlib import import_module

import django

parser = argparse.ArgumentParser(prog="python -m tests.benchmarks")
parser.add_argument("name", choices=["batch", "importing"])
parser.add_argument("--file", help="for importing: a CSV file whose last column is its key")
parser.add_argument("--jobs", type=int, default=100_000)
parser.add_argument("--action", choices=["rerun", "pause", "prioritise"], default="rerun")
parser.add_argument("--database", choices=["postgresql", "sqlite"], default="postgresql")
parser.add_argument("--json", action="store_true")
options = parser.parse_args()

os.environ["MENDERY_TEST_DATABASE"] = options.database
os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.conf import settings  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection  # noqa: E402

from tests.support.installation import Installation  # noqa: E402
from tests.support.servers import Files, PostgreSQL, Redis  # noqa: E402

with ExitStack() as stack:
    if team := options.database == "postgresql":
        stack.enter_context(PostgreSQL(connection.settings_dict["PORT"]))
    broker = stack.enter_context(Redis() if team else Files())
    call_command("migrate", verbosity=0)
    mendery = stack.enter_context(Installation(settings.MENDERY_HOME, broker.url))
    figures = import_module(f"tests.benchmarks.{options.name}").measure(mendery, options)

if options.json:
    json.dump(figures, sys.stdout, indent=2)
else:
    print("\n".join(f"{name}: {value}" for name, value in figures.items()))
