"""Finds where a sheet's cells link to, which openpyxl does not say when it streams a workbook."""

import re
from collections.abc import Iterator
from itertools import product
from zipfile import ZipFile

from defusedxml.ElementTree import iterparse
from openpyxl.packaging.relationship import get_dependents
from openpyxl.utils.cell import range_boundaries

from jobs.intake import limits

FORMULA = re.compile(r'\s*HYPERLINK\(\s*"((?:[^"]|"")*)"\s*[,;)]', re.IGNORECASE)
RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
LARGEST_RANGE = 1000
MOST_IN_RANGES = 1_100_000

Links = dict[tuple[int, int], str]
"""By line and by column, which counts from 0. "" is a link whose address a formula works out."""


def links_in(archive: ZipFile, sheet: str) -> Links:
    found: Links = {}
    spread = 0
    for cells, address in _links(archive, sheet):
        left, top, right, bottom = (each or 1 for each in range_boundaries(cells))
        lines = range(top, min(bottom, top + LARGEST_RANGE) + 1)
        columns = range(left - 1, min(right, left + LARGEST_RANGE))
        spread += len(lines) * len(columns) - 1
        limits.check_count("The sheet", spread, MOST_IN_RANGES, "cells that share their links")
        found |= dict.fromkeys(product(lines, columns), address)
    return found


def _links(archive: ZipFile, sheet: str) -> Iterator[tuple[str, str]]:
    folder, _, name = sheet.rpartition("/")
    relations = f"{folder}/_rels/{name}.rels"
    listed = get_dependents(archive, relations) if relations in archive.namelist() else []
    targets = {each.Id: each.Target for each in listed}
    with archive.open(sheet) as file:
        for _, element in iterparse(file):
            tag = element.tag.rpartition("}")[2]
            if tag == "hyperlink" and (target := targets.get(element.get(RELATION))):
                place = element.get("location")
                yield element.get("ref"), f"{target}#{place}" if place else target
            elif tag == "c" and "HYPERLINK(" in (formula := element.findtext("{*}f", "")).upper():
                found = FORMULA.match(formula)
                yield element.get("r", "A1"), found[1].replace('""', '"') if found else ""
            elif tag == "row":
                element.clear()
