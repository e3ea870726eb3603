"""Filtering and exporting the audit log."""

import csv
import io

import pytest

from repair.actions.comment import comment
from repair.actions.repair import repair
from tests.support.pages import parse


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\uff1d1", "'quoted"])
def test_no_cell_of_the_export_can_become_a_formula(scenario, editor, as_, text):
    job = repair(
        editor, scenario.conflict(), values={"title": text, "body": f"  {text}"}, reason=text
    )
    comment(editor, job, text='Fine, "really"\nSecond line')
    export = as_(editor).get("/audit/export/?actor=editor")
    rows = list(csv.DictReader(io.StringIO(b"".join(export.streaming_content).decode("utf-8-sig"))))

    assert [row["action"] for row in rows] == ["commented", "rerun", "edited", "edited"]
    assert rows[0]["reason"] == 'Fine, "really"\nSecond line'
    assert [rows[2][name] for name in ("subject", "reason", "new")] == [f"'{text}"] * 3
    assert not any(cell.lstrip()[:1] in set("=+-@\uff1d") for row in rows for cell in row.values())


@pytest.mark.parametrize(
    ("query", "lines"),
    [
        ("actor=editor", 2),
        ("action=edited", 1),
        ("q=moved", 2),
        ("until=2000-01-01", 0),
        ("since=x&actor=editor", 2),
    ],
)
def test_the_audit_log_can_be_filtered(scenario, editor, as_, query, lines):
    repair(editor, scenario.conflict(), values={"region": "Sussex"}, reason="It moved.")

    assert len(parse(as_(editor).get(f"/audit/?{query}")).css(".logged")) == lines
