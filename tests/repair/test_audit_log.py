"""Filtering and exporting the audit log."""

import csv
import io

import pytest

from jobs.models import Action, Event
from repair.actions.comment import comment
from repair.actions.hand_over import hand_over
from repair.actions.repair import repair
from tests.support.pages import parse
from tests.support.scenario import town
from tests.support.servers import free_port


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


def lines_of(client, **query):
    return [" ".join(n.text().split()) for n in parse(client.get("/audit/", query)).css(".logged")]


def rows_of(client, **query):
    export = b"".join(client.get("/audit/export/", query).streaming_content)
    return list(csv.DictReader(io.StringIO(export.decode("utf-8-sig"))))


@pytest.mark.parametrize("show", ["", "all"])
def test_a_failure_says_which_step_failed_and_why_on_either_tab(scenario, editor, as_, show):
    scenario.run(town(1, region="", note="x") | {"name": ""})
    problems = [f"“{label}” is empty, and the page needs it." for label in ("Name", "Region")]
    [line] = lines_of(as_(editor), action="failed", show=show)
    [row] = rows_of(as_(editor), action="failed", show=show)

    assert f"Validate failed: {problems[0]} {problems[1]}" in line
    assert (row["step"], row["code"]) == ("validate", "missing_field")
    assert row["problem"].splitlines()[:2] == problems
    assert line in lines_of(as_(editor), actor="system", show=show)
    assert lines_of(as_(editor), q="VALIDATE Empty", show="all") == [line]


def test_a_retry_says_what_failed(scenario, cms, editor, as_):
    scenario.use_webhook(cms, url=f"http://127.0.0.1:{free_port()}/")
    scenario.run(town(1))

    assert "Publish failed: " in lines_of(as_(editor), action="retry_scheduled")[0]
    assert rows_of(as_(editor), action="retry_scheduled")[0]["step"] == "publish"


def test_a_hand_over_says_to_whom(scenario, editor, colleague, as_):
    hand_over(editor, scenario.conflict(), to="colleague", reason="Yours.")

    assert "editor handed the job over to colleague" in lines_of(as_(editor), q="colleague")[0]


@pytest.mark.parametrize(
    ("value", "found", "not_found"),
    [
        ("Łódź", ["łÓDŹ", "ódź", "O\u0301DŹ"], ["lodz", "u0141"]),
        ("Große Straße", ["STRASSE", "GROẞE straße"], ["strase", "groe"]),
        ("GROSSE", ["große"], []),
        ("ΟΔΟΣ İzmir", ["οδος", "izmir"], []),
        ("東京 🌱", ["東京", "🌱"], ["京東"]),
        ('5% a_b [x]* "q" c:\\d^', ["5%", "A_B", "[X]*", '"q"', "c:\\d^"], ["5_", "a?b", "a.b"]),
        (["Öl", {"field": "Ärger"}], ["öl", "ärger"], ['["', "field"]),
        (4711, ["4711"], []),
        (True, ["TRUE"], ["71"]),
        (None, [], ["null", "none", "region", "old", "new", "*", "%", "("]),
    ],
)
@pytest.mark.parametrize("side", ["old", "new"])
def test_a_search_finds_a_changed_value_in_any_case(editor, as_, value, found, not_found, side):
    change = {"field": "region", "old": "", "new": ""} | {side: value}
    Event.log(Action.EDITED, editor, changes=[change])
    client = as_(editor)

    def finds(words):
        return bool(rows_of(client, q=words, action="edited"))

    assert list(filter(finds, [*found, *not_found])) == found


def test_a_search_finds_a_real_edit_and_its_reason_everywhere(scenario, editor, as_, api):
    repair(editor, scenario.conflict(), values={"region": "Île"}, rerun=None, reason="Ändert.")

    for words in ("SURREY", "îLE", "ändert"):
        assert len(lines_of(as_(editor), q=words, actor="editor")) == 1
        assert len(api(editor, "events", get={"q": words, "actor": "editor"}).json()["items"]) == 1
