"""`mendery start`, with all its real processes."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest

from config.drain import drain
from jobs.models import Job, Pipeline, Presence, Stage
from repair.operations import demo
from tests.support.installation import ROOT
from tests.support.pages import signed_in
from tests.support.scenario import town
from tests.support.waiting import until


def pid_of(kind):
    latest = Presence.objects.filter(kind=kind).order_by("id").last()
    return latest and int(latest.name.rpartition(":")[2])


def is_running(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return status.stdout.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_it_says_how_to_sign_in_restarts_what_dies_and_leaves_nothing(scenario, mendery, ending):
    start = mendery.spawn("start", "--port=0", "--workers=1")
    address, password = start.says(
        r"(?s)running at (\S+).*as admin with the password (\S+)"
    ).groups()
    assert "Connect a site" in signed_in(address, "admin", password).get("/").text

    first = until(lambda: pid_of("worker"), "a worker")
    os.kill(first, signal.SIGKILL)
    until(lambda: pid_of("worker") != first, "another worker")
    scenario.add(town(1))
    mendery.settle()
    assert scenario.sitemap() == ["/town-1/"]

    children = [pid_of("worker"), pid_of("scheduler")]
    # The restarted worker gives way to the web server too.
    assert {os.getpriority(os.PRIO_PROCESS, pid) for pid in children} == {min(os.nice(0) + 10, 19)}
    assert {os.getsid(pid) for pid in children} == {start.popen.pid}
    assert start.stop(ending) == (0 if ending == signal.SIGINT else -ending)
    until(lambda: not any(map(is_running, children)), "the children to end")
    until(lambda: socket.socket().connect_ex(("127.0.0.1", httpx.URL(address).port)), "the port")


def test_an_idle_connection_stays_open_for_its_next_request(scenario, mendery):
    with closing(HTTPConnection(mendery.web().removeprefix("http://"))) as kept:
        for pause in (4, 0):  # Gunicorn's own limit is two seconds.
            kept.request("GET", "/accounts/login/")
            assert b"Sign in" in kept.getresponse().read()
            time.sleep(pause)


def test_a_port_in_use_gets_a_clear_message(mendery):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = mendery.command("start", "--port", port)

    assert result.returncode == 1
    assert result.stderr.startswith(f"Port {port} is already in use.")


@pytest.mark.slow
def test_the_demo_holds_a_mix_of_real_failures_and_a_live_site(committed, scenario):
    passwords = demo.add_accounts()
    demo.load(drain)

    assert len(set(passwords.values())) == len(passwords)
    assert (demo.is_loaded(), demo.add_accounts()) == (True, {})
    assert Job.objects.filter(state="completed").count() > 200
    assert {job.failure.code for job in Job.objects.exclude(stuck_at=None)} == {
        *("missing_field", "url_conflict", "duplicate_content", "duplicate_key", "too_long"),
        *("leftover_template", "invalid_path", "unreadable_source", "template_error"),
        *("changes_requested", "source_gone", "broken_link", "unexpected_noindex", "review_due"),
        *("task_error", "task_failed", "unsupported_markup", "invalid_field", "too_complex"),
    }
    with_jobs = Job.objects.values_list("task__name", flat=True).exclude(task=None)
    assert set(with_jobs) == set(
        Pipeline.objects.filter(is_task=True).values_list("name", flat=True)
    )
    assert set(Job.objects.values_list("stage", flat=True)) == set(Stage.values)
    assert Job.objects.get(state="paused", claimed_by__username="demo-editor").is_handed_over
    kept = Job.objects.get(code="duplicate_key")
    assert (kept.claimed_by, kept.owner.username) == (None, "demo-lead")
    site = scenario.home / "demo-garden"
    for link in re.findall(r'<a href="/([^"]*)"', (site / "index.html").read_text()):
        assert (site / link / "index.html").exists(), link
    assert scenario.breaches() == []


@pytest.mark.slow
def test_the_wheel_carries_the_templates_the_static_files_and_the_demo(tmp_path):
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target=wheel",
        f"--directory={tmp_path}",
    ]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())

    def files(folder):
        found = (path for path in (ROOT / folder).rglob("*") if path.is_file())
        return {path.relative_to(ROOT).as_posix() for path in found if path.suffix != ".pyc"}

    assert {f"config/{name}" for name in files("templates") | files("static")} <= packed
    assert files("repair/operations/demo") <= packed
    assert {Path(name).parts[0] for name in packed if "dist-info" not in name} == {
        "config",
        "jobs",
        "repair",
    }
