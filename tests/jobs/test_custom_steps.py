"""Steps by entry point, by HTTP and by command."""

import os
import subprocess
import sys

import pytest

from jobs.errors import Refusal
from jobs.models import State
from jobs.pipelines import toml
from jobs.sdk import StepError
from jobs.sdk.registry import STEPS
from jobs.sdk.testing import run_step
from jobs.steps.command import register_commands
from tests.support.installation import MENDERY, ROOT
from tests.support.scenario import town, with_step


@pytest.fixture
def command(tmp_path):
    def define(code, **keys):
        table = {"run": [sys.executable, "-c", f"import json, os, sys; {code}"], "label": "Tool"}
        (tmp_path / "commands.toml").write_text(toml.dumps({"command": {"tool": table | keys}}))
        register_commands(tmp_path / "commands.toml")

    yield define
    STEPS.pop("tool", None)


def test_the_helper_shows_a_step_only_what_it_reads_and_checks_what_it_writes(script):
    script += [lambda context: {"extra": sorted(context.fields)}, lambda context: {"other": 1}]
    script.append(StepError("too_long", "No.", field="name"))

    assert run_step("scripted", {"name": "A", "region": "B"}).outputs == {"extra": ["name"]}
    assert [run_step("scripted", {}).code for _ in range(2)] == ["undeclared_output", "too_long"]


@pytest.mark.slow
def test_a_package_adds_its_steps_by_an_entry_point(tmp_path):
    (about := tmp_path / "theirs-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[mendery.plugins]\ntheirs = their_steps\n")
    (tmp_path / "their_steps.py").write_text(
        "from jobs.sdk import step\nprint(step('theirs')(len))"
    )
    env = os.environ | {"PYTHONPATH": str(tmp_path)}

    printed = subprocess.check_output([*MENDERY, "help"], env=env, cwd=ROOT, text=True)
    assert printed.startswith("<built-in function len>")


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ((200, {"score": 7}), None),
        ((422, {"error": "Too dull.", "field": "name"}), "content_refused"),
        ((200, {"title": "Taken over"}), "undeclared_output"),
        ((200, b"<html>"), "misconfigured"),
    ],
)
def test_an_http_step_sends_signed_fields_and_takes_the_reply(scenario, cms, reply, code):
    options = {
        "url": cms.url,
        "secret_env": "MENDERY_SECRET_CMS",
        "reads": ["name"],
        "writes": ["score"],
    }
    scenario.apply(steps=with_step("rate"), step={"rate": {"uses": "http", "options": options}})
    cms.outage = reply
    job = scenario.run(town(1))

    assert cms.requests[0][1] == {
        "type": "step.run",
        "data": {"key": "1", "fields": {"name": "Town 1"}},
    }
    assert (job.failure and job.failure.code, scenario.fields(1).get("score")) == (
        code,
        None if code else 7,
    )


@pytest.mark.parametrize(
    ("step", "why"),
    [
        ({"uses": "http", "options": {"ur": ""}}, "Did you mean “url”"),
        ({"uses": "publish"}, "cannot use publish"),
        ({"uses": "command", "options": {"run": ["sh"]}}, "unknown step “command”"),
    ],
)
def test_a_pipeline_cannot_misuse_a_step_or_define_a_command(scenario, step, why):
    with pytest.raises(Refusal, match=why):
        scenario.apply(steps=with_step("rate"), step={"rate": step})


def test_a_command_gets_fields_as_data_and_only_the_secrets_that_it_names(
    scenario, command, monkeypatch
):
    monkeypatch.setenv("MENDERY_SECRET_A", "a")
    monkeypatch.setenv("MENDERY_SECRET_B", "b")
    seen = "[json.load(sys.stdin), sys.argv[1:], [n for n in os.environ if 'MENDERY' in n]]"
    command(
        f"print(json.dumps({{'seen': {seen}}}))",
        reads=["name"],
        writes=["seen"],
        secrets=["MENDERY_SECRET_A"],
    )
    scenario.apply(steps=with_step("tool"))

    assert scenario.run(town(1, "$(id); -x")).state == State.COMPLETED
    assert scenario.fields(1)["seen"] == [{"name": "$(id); -x"}, [], ["MENDERY_SECRET_A"]]


@pytest.mark.parametrize(
    ("code", "keys", "failure", "said"),
    [
        (
            "sys.exit('Bad: ' + input())",
            {"input": "name"},
            "command_failed",
            "“Tool” says: Bad: Deal",
        ),
        ("sys.exit(75)", {}, "dependency_unavailable", "“Tool” says: It ended with status 75."),
        (
            "print('hello')",
            {"writes": ["a"]},
            "unstorable_output",
            "“Tool” did not print a JSON object.",
        ),
        (
            "",
            {"run": ["/no/such/tool"]},
            "misconfigured",
            "“Tool” cannot start: No such file or directory.",
        ),
    ],
)
def test_how_a_command_fails(command, code, keys, failure, said):
    command(code, **keys)
    [problem] = run_step("tool", {"name": "Deal"}).problems

    assert (problem.code, problem.message) == (failure, said)


def test_a_command_is_ended_at_its_time_limit(scenario, command, monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1]
    )
    command("import time; time.sleep(600)", time_limit=0.5)
    scenario.apply(steps=with_step("tool"), retry={"retries": 0})

    assert scenario.run(town(1)).failure.code == "timeout"
    assert [process.returncode for process in started] == [-9]
