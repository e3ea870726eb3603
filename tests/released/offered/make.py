"""Writes the list of a new release. Not part of the suite."""

import os

from tests.released.offered import HERE
from tests.released.offered.current import current_facts


def test_make(scenario, watching, cms, engineer, as_):
    facts = sorted(current_facts(scenario, cms, as_(engineer)))
    with (HERE / f"{os.environ['RELEASE']}.txt").open("x", encoding="utf-8") as file:
        file.writelines(f"{fact}\n" for fact in facts)
