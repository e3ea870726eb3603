"""The installed command, as a script would use it: in a process of its own, from an empty home."""

import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from jobs.engine.periodic import postpone
from jobs.pipelines import toml
from jobs.publishing.amending import NEXT_TRY
from repair.actions.hide import withdraw
from tests.support.scenario import STATIC, TOWNS, town

LISTED = {"id", "pipeline", "key", "title", "state", "stage", "step", "priority", "owner"}
LISTED |= {"claimed_by", "version", "page", "failure", "task"}
FAILURE = {"code", "type", "step", "message", "fields", "retryable", "attempts", "first_at"}
FAILURE |= {"last_at", "dependency", "correlation_id"}


def ok(result):
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_from_a_pipeline_file_to_a_repaired_page(scenario, mendery):
    run = mendery.command
    file = scenario.home / "towns.toml"
    file.write_text(
        toml.dumps({"site": {"atlas": STATIC}, "pipeline": {"towns": toml.loads(TOWNS)}})
    )
    table = scenario.table([town(1, "Ashford"), town(2, "Ashford", "Surrey")])

    assert "pipeline towns: saved (version 1)" in ok(run("apply", file))
    ok(run("user", "add", "ed", "--role", "editor", "--password-stdin", stdin="a long phrase\n"))
    report = json.loads(ok(run("import", table, "--pipeline", "towns", "--json")))
    assert report == {
        "rows": 2,
        "created": 2,
        "updated": 0,
        "unchanged": 0,
        "skipped": 0,
        "gone": 0,
        "set_aside": 0,
        "not_public": 0,
        "scheduled": 0,
        "returned": 0,
        "disagreements": 0,
        "retired": 0,
        "changed_fields": {},
        "changes": [],
        "notes": [],
    }
    assert ok(run("drain")) == "1 completed, 1 needs_manual_repair\n"

    [stuck] = json.loads(ok(run("jobs", "--code", "url_conflict", "--json")))
    assert set(stuck) == LISTED
    assert set(stuck["failure"]) >= FAILURE
    ok(run("repair", stuck["id"], "--set", "path=/a=b/", "--reason", "Taken.", "--as", "ed"))
    ok(run("drain"))

    job = json.loads(ok(run("job", stuck["id"], "--json")))
    assert job["page"] == {
        "path": "/a=b/",
        "url": "https://atlas.example/a%3Db/",
        "visibility": "published",
    }
    assert (job["overrides"], job["fields"]["title"]) == ({"path": "/a=b/"}, "Ashford")
    failed = job["attempts"][3]
    assert (failed["step"], failed["run"], failed["outcome"]) == ("assign_url", 1, "failed")
    assert (failed["input"]["name"], failed["failure"]) == ("Ashford", stuck["failure"])
    [edit] = [event for event in job["events"] if event["changes"]]
    assert (edit["actor"], edit["reason"]) == ("ed", "Taken.")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["job", "99999"], 1, "There is no job 99999."),
        (["import", "x.csv", "--pipeline", "town", "--json"], 1, "Did you mean “towns”?"),
        (["apply", "absent.toml"], 1, "absent.toml cannot be read"),
        (["repair", "1", "--reason", "x", "--as", "nobody"], 1, "There is no user “nobody”"),
        (["repair", "1", "--as", "nobody"], 2, "--reason"),
        (["jobs", "--state", "broken"], 2, "invalid choice"),
        (["flush"], 2, "Unknown command “flush”"),
    ],
)
def test_a_refusal_is_one_message_and_no_traceback(scenario, mendery, arguments, status, message):
    scenario.apply()
    result = mendery.command(*arguments)

    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MENDERY_DATABASE_URL", "mysql://x"),
        ("MENDERY_BROKER_URL", "x"),
        ("MENDERY_LEASE_SECONDS", "0"),
    ],
)
def test_a_bad_setting_stops_the_command_with_a_hint(mendery, name, value):
    mendery.env[name] = value
    result = mendery.command("jobs")

    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert result.stderr.startswith(f"{name} must")


def test_imported_text_cannot_steer_the_terminal(scenario, mendery):
    job = scenario.run(town(1, "\x1b[2JDeal"))

    assert "\x1b" not in ok(mendery.command("jobs")) + ok(mendery.command("job", job.pk))


def test_an_ascii_locale_is_no_obstacle(scenario, mendery):
    scenario.run(town(1, "Łódź"))
    mendery.env["PYTHONIOENCODING"] = "ascii"

    assert "\\u0141" in ok(mendery.command("jobs"))


def test_drain_gives_up_at_its_timeout_and_loses_nothing(scenario, mendery):
    scenario.add(town(1))
    result = mendery.command("drain", "--timeout", "0")

    assert (result.returncode, scenario.job(1).state) == (1, "queued")


@pytest.mark.parametrize("command", [["jobs"], ["job", "1"], ["causes"]])
def test_a_newline_in_a_cell_forges_no_line(scenario, command):
    scenario.apply(fields={"region": {"choices": ["Kent"]}})
    job = scenario.run(town(1, region="x\n      9  completed\u2028      8  completed"))
    call_command(
        *(str(job.pk) if each == "1" else each for each in command), stdout=(out := StringIO())
    )

    assert out.getvalue()
    assert not [
        line for line in out.getvalue().splitlines() if line.strip().startswith(("9  c", "8  c"))
    ]


def test_drain_finishes_a_withdrawal_that_was_killed(scenario, lead):
    withdraw(lead, scenario.run(town(1)), reason="Wrong.")
    postpone(scenario.page(1), "hide_at", NEXT_TRY)  # As the killed process had left it.
    call_command("drain", stdout=StringIO())

    assert not (scenario.folder / "town-1" / "index.html").exists()


def test_and_fails_while_the_site_will_not_hide_the_page(scenario, cms, lead):
    scenario.use_webhook(cms)
    withdraw(lead, scenario.run(town(1)), reason="Wrong.")
    cms.outage = (503, None, {})

    with pytest.raises(CommandError, match=r"town-1/ is not hidden yet\. .*unavailable"):
        call_command("drain", stdout=StringIO())
