"""The order of the packages is checked, and is the one that the docs show."""

import re
import shutil
import subprocess
import sys
import tomllib
from itertools import pairwise
from pathlib import Path

from tests.support.installation import ROOT

CONTRACTS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"][
    "contracts"
]
LAYERS = {each["containers"][0]: each["layers"] for each in CONTRACTS if "containers" in each}
ROWS = [
    [f"{package}.{name}" for name in layer.split(" | ")]
    for package in ("repair", "jobs")
    for layer in LAYERS[package]
]


def test_the_map_has_the_layers_in_their_order():
    text = (ROOT / "docs/architecture.md").read_text()
    cells = re.findall(r"^\| (`(?:jobs|repair)\..*?) \|", text, re.MULTILINE)

    assert [re.findall("`(.*?)`", cell) for cell in cells] == ROWS


def test_an_import_from_the_row_above_fails_even_for_types_and_so_does_a_new_package(tmp_path):
    for package in LAYERS:
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("*.pyc"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (tmp_path / "jobs/unlisted.py").touch()
    backward = [(below[-1], above[0]) for above, below in pairwise(ROWS)]
    for importer, imported in backward:
        path = tmp_path / importer.replace(".", "/")
        with (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).open("a") as file:
            file.write(f"if TYPE_CHECKING:\n    import {imported}\n")

    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    said = " ".join(checked.stdout.split())
    assert checked.returncode == 1
    assert [pair for pair in backward if "{} -> {}".format(*pair) not in said] == []
    assert "jobs.unlisted" in said
