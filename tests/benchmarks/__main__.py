"""Each benchmark runs in a process of its own, on servers and a database of its own."""

import argparse
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from importlib import import_module

import django

DATABASES = {
    "console": "postgresql",
    "busy_sqlite": "sqlite",
    "throughput": "postgresql",
    "latency": "postgresql",
    "publishing": "sqlite",
    "pull": "sqlite",
    "crowd": "postgresql",
    "memory": "postgresql",
    "batch": "postgresql",
}
# Durability is as it comes: fsync and synchronous commits are on.
POSTGRESQL = {"shared_buffers": "2GB", "max_wal_size": "8GB", "random_page_cost": "1.1"}


def run_here(name, options):
    os.environ["MENDERY_TEST_DATABASE"] = DATABASES[name]
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.conf import settings
    from django.core.management import call_command
    from django.db import connection

    from tests.support.installation import Installation
    from tests.support.servers import Files, PostgreSQL, Redis

    with ExitStack() as stack:
        if team := DATABASES[name] == "postgresql":
            stack.enter_context(PostgreSQL(connection.settings_dict["PORT"], **POSTGRESQL))
        broker = stack.enter_context(Redis() if team else Files())
        call_command("migrate", verbosity=0)
        mendery = stack.enter_context(Installation(settings.MENDERY_HOME, broker.url))
        return import_module(f"tests.benchmarks.{name}").measure(mendery, options)


def run_apart(name):
    others = [each for each in sys.argv[1:] if each not in DATABASES]
    command = [sys.executable, "-m", "tests.benchmarks", name, "--json", *others]
    return json.loads(subprocess.check_output(command))[name]


parser = argparse.ArgumentParser(prog="bin/benchmark")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(DATABASES)}")
parser.add_argument("--scale", type=float, default=1, help="such as 0.1, for a quick look")
parser.add_argument(
    "--file", help="for publishing and pull: world-cities.csv, in the place of made-up rows"
)
parser.add_argument("--json", action="store_true")
options = parser.parse_args()
if unknown := set(options.names) - set(DATABASES):
    parser.error(f"there is no benchmark {min(unknown)}")

if len(options.names) == 1:
    results = {options.names[0]: run_here(options.names[0], options)}
else:
    results = {name: run_apart(name) for name in options.names or DATABASES}
if options.json:
    json.dump(results, sys.stdout, indent=2)
else:
    for name, figures in results.items():
        print(name, *(f"  {what}: {value}" for what, value in figures.items()), sep="\n")
