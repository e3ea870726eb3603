"""Each benchmark runs in a process of its own, on servers and a database of its own."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from importlib import import_module
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import django

ROOT = Path(__file__).parents[2]
DATABASES = {
    "console": "postgresql",
    "busy_sqlite": "sqlite",
    "throughput": "postgresql",
    "latency": "postgresql",
    "publishing": "sqlite",
    "draining": "sqlite",
    "bulk": "sqlite",
    "importing": "sqlite",
    "pull": "sqlite",
    "crowd": "postgresql",
    "memory": "postgresql",
    "prioritising": "postgresql",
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


def run_apart(name, options, tree):
    command = [sys.executable, "-m", "tests.benchmarks", name, "--json", f"--scale={options.scale}"]
    command += [f"--file={Path(options.file).resolve()}"] if options.file else []
    env = os.environ | {"PYTHONPATH": str(tree)}
    return json.loads(subprocess.check_output(command, cwd=tree, env=env))[name]


def export(commit, folder):
    """Put a commit into a folder, with this file and the benchmarks that it lacks."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    for file in Path(__file__).parent.glob("*.py"):
        if file.name == "__main__.py" or not (folder / file.relative_to(ROOT)).exists():
            shutil.copy(file, folder / file.relative_to(ROOT))
    if not (scenario := folder / "tests/support/scenario.py").exists():  # As in release 0.1.
        scenario.write_text("from tests.support.world import World as Scenario, town")
    return folder


def run_in_turns(names, options):
    """Take turns with the other commit, so that both meet the machine in the same mood."""
    results = defaultdict(lambda: defaultdict(list))
    with TemporaryDirectory() as folder:
        trees = {"": ROOT}
        if options.beside:
            trees[f" at {options.beside}"] = export(options.beside, Path(folder))
        for name, _, (label, tree) in product(names, range(options.times), trees.items()):
            for what, value in run_apart(name, options, tree).items():
                results[name + label][what].append(value)
    return results


parser = argparse.ArgumentParser(prog="bin/benchmark")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(DATABASES)}")
parser.add_argument("--scale", type=float, default=1, help="such as 0.1, for a quick look")
parser.add_argument("--file", help="world-cities.csv, in the place of made-up cities")
parser.add_argument("--beside", metavar="COMMIT", help="measure that too, such as a release")
parser.add_argument("--times", type=int, default=1)
parser.add_argument("--json", action="store_true")
options = parser.parse_args()
if unknown := set(options.names) - set(DATABASES):
    parser.error(f"there is no benchmark {min(unknown)}")

if len(options.names) == options.times == 1 and not options.beside:
    results = {options.names[0]: run_here(options.names[0], options)}
else:
    results = run_in_turns(options.names or DATABASES, options)
if options.json:
    json.dump(results, sys.stdout, indent=2)
else:
    for name, figures in results.items():
        print(name, *(f"  {what}: {value}" for what, value in figures.items()), sep="\n")
