"""`mendery import` of a table, and of ten times that table, each in a process of its own."""

import csv
import os
import sys
import time
from pathlib import Path

from tests.support.world import World


def rows_of(options):
    """Those of the given CSV file, whose last column is the key, or else made-up ones."""
    if not options.file:
        return ["name", "region", "id"], [
            [f"Town {n}", "Kent", str(n)] for n in range(options.jobs)
        ]
    with Path(options.file).open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return header, rows


def measure(mendery, options):
    world, (header, rows), figures = World(mendery.home), rows_of(options), {}
    for times in (1, 10):
        name, path = f"times{times}", mendery.home / f"{times}.csv"
        world.site = world.site | {"folder": name}
        world.apply(name, site=name, key=header[-1], required=[])
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(header)
            writer.writerows([*row[:-1], f"{row[-1]}-{n}"] for n in range(times) for row in rows)
        start = time.monotonic()
        process = mendery.spawn("import", str(path), f"--pipeline={name}")
        _, status, usage = os.wait4(process.popen.pid, 0)
        assert status == 0, process.log.read_text()
        figures[name] = {
            "rows": times * len(rows),
            "seconds": round(time.monotonic() - start, 1),
            "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
            "peak_megabytes": round(
                usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
            ),
        }
    return figures
