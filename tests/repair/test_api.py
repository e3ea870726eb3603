import subprocess
import sys
from pathlib import Path

import pytest
from django.test import Client

from jobs.accounts import tokens
from jobs.accounts.models import Token, User
from jobs.models import Job, State
from tests.support.scenario import FOUR_GATES, town
from tests.support.threads import at_once

PAGE = {"pipeline": "towns", "key": "7", "fields": {"Name": "Deal", "region": "Kent"}}


def status_with(token):
    return Client().get("/api/v1/jobs", headers={"Authorization": f"Bearer {token}"}).status_code


def test_submitting_is_idempotent_and_a_change_updates_the_page(scenario, api, lead):
    scenario.apply()
    first, again = api(lead, "jobs", **PAGE), api(lead, "jobs", **PAGE)
    assert (first.status_code, again.status_code, again.json()["id"]) == (
        201,
        200,
        first.json()["id"],
    )
    scenario.run()
    assert api(lead, "jobs", **PAGE).json()["page"]["url"] == "https://atlas.example/deal/"

    changed = api(lead, "jobs", **PAGE | {"fields": {"name": "Deal", "region": "Essex"}})
    assert (changed.status_code, Job.objects.count()) == (201, 2)


def test_the_same_submission_twice_at_once_opens_one_job(committed, scenario, api, lead):
    scenario.apply()
    answers = at_once(*[lambda: api(lead, "jobs", **PAGE)] * 2)

    assert (sorted(answer.status_code for answer in answers), Job.objects.count()) == (
        [200, 201],
        1,
    )


def test_a_repair_is_checked_first_and_refused_when_stale(scenario, api, editor):
    job, fix = scenario.conflict(), {"set": {"path": "new"}}
    checked = api(editor, f"jobs/{job.pk}/check", **fix).json()
    assert (checked["passes"], checked["url"]) == (True, "https://atlas.example/new/")

    answers = [api(editor, f"jobs/{job.pk}/repair", **fix, reason="Fix.", version=1) for _ in "12"]
    assert [answer.status_code for answer in answers] == [200, 409]
    assert (answers[0].json()["state"], answers[0].json()["overrides"]) == (
        State.QUEUED,
        {"path": "/new/"},
    )


def test_paging_gives_every_job_once(scenario, api, viewer):
    scenario.add(*map(town, range(5)))
    keys, after = [], ""
    while after is not None:
        page = api(viewer, "jobs", get={"limit": 2, "after": after, "state": "queued"}).json()
        keys, after = keys + [job["key"] for job in page["items"]], page["next"]

    assert keys == list("01234")


@pytest.mark.parametrize(
    ("route", "sent", "status", "code", "field"),
    [
        ("jobs/0", {"get": {}}, 404, "not_found", None),
        ("nothing", {"get": {}}, 404, "not_found", None),
        ("jobs", {"get": {"after": "x"}}, 422, "refused", "after"),
        ("jobs", {"get": {"state": "x"}}, 422, "refused", "state"),
        ("jobs/{}/repair", {"get": {}}, 405, "method_not_allowed", None),
        ("jobs/{}/repair", {"reason": " "}, 422, "refused", "reason"),
        ("jobs/{}/repair", {"reason": "x", "verison": 1}, 422, "refused", "verison"),
        ("jobs/{}/repair", {"reason": "x", "set": {"path": "a b"}}, 422, "refused", "path"),
        ("jobs/{}/take-over", {"reason": "x"}, 403, "not_allowed", None),
    ],
)
def test_errors_have_one_shape(scenario, api, editor, route, sent, status, code, field):
    answer = api(editor, route.format(scenario.conflict().pk), **sent)
    error = answer.json()["error"]

    assert (answer.status_code, error["code"], error["field"]) == (status, code, field)
    assert set(error) == {"code", "message", "field"}


def test_a_token_is_stored_hashed_and_ends_when_revoked_or_deactivated(mendery, editor):
    first = mendery.command("token", "editor").stdout.strip()
    assert (status_with(first), status_with(first + "x")) == (200, 401)
    assert first not in str(list(Token.objects.values()))

    mendery.command("token", "editor", "--revoke")
    second = tokens.issue(editor.user)[1]
    assert (status_with(first), status_with(second)) == (401, 200)
    User.objects.update(is_active=False)
    assert status_with(second) == 401


@pytest.mark.database("postgresql")  # The stricter about text and numbers.
def test_schemathesis_finds_no_server_error(scenario, mendery, lead, engineer, tmp_path):
    scenario.conflict()
    scenario.apply("gated", gates=FOUR_GATES)
    scenario.add(town(3), pipeline="gated")
    scenario.run(town(4, region=""))
    engineer.user.groups.add(*lead.user.groups.all())
    # Real ids and names, or nearly every request would end at a 404.
    (tmp_path / "schemathesis.toml").write_text(
        f"[dictionaries.jobs]\nvalues = {list(Job.objects.values_list('pk', flat=True))}\n"
        '[dictionaries.names]\nvalues = ["towns", "gated", "atlas"]\n'
        "[parameters]\n"
        '"path.job_id" = { dictionary = "jobs", probability = 0.9 }\n'
        '"path.name" = { dictionary = "names", probability = 0.7 }\n'
    )
    options = [
        f"--header=Authorization: Bearer {tokens.issue(engineer.user)[1]}",
        "--checks=not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
        *("--phases=coverage,fuzzing", "--max-examples=15", "--seed=1", "--no-shrink"),
        *("--suppress-health-check=all", "--request-timeout=90", "--generation-database=none"),
    ]
    program = Path(sys.executable).with_name("schemathesis")
    command = [program, "run", f"{mendery.web()}/api/v1/openapi.json", *options]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]
    assert Job.objects.filter(events__actor="engineer").exists()
