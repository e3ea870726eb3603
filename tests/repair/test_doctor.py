import json

import pytest
from django.db import connection

from jobs.engine import leases
from jobs.models import Lease, Page
from repair.operations.doctor import examine
from tests.support.scenario import town
from tests.support.servers import free_port


def faults():
    return [f"{each.subject}: {each.detail}" for each in examine() if each.level == "fault"]


def test_a_healthy_installation_passes(scenario, mendery):
    scenario.conflict()
    result = mendery.command("doctor", "--json")

    assert result.returncode == 0
    warned = [each["subject"] for each in json.loads(result.stdout) if each["level"] != "ok"]
    assert {"Workers", "Schedulers"} <= set(warned)


@pytest.mark.parametrize(
    ("name", "url", "subject"),
    [
        ("MENDERY_DATABASE_URL", "postgresql://me:hunter2@127.0.0.1:{}/x", "Database"),
        ("MENDERY_BROKER_URL", "redis://:hunter2@127.0.0.1:{}/0", "Broker"),
        ("MENDERY_BROKER_URL", "amqp://me:hunter2@127.0.0.1:{}//", "Broker"),
    ],
)
def test_a_server_that_does_not_answer_is_a_fault(mendery, name, url, subject):
    mendery.env[name] = url.format(free_port())
    result = mendery.command("doctor")

    assert result.returncode == 1
    assert f"fault    {subject}" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr


def test_jobs_that_wait_with_no_worker_are_a_fault(scenario):
    scenario.add(town(1))

    assert "Workers: Jobs are waiting, and no worker is running." in faults()


def test_wrong_credentials_are_found_without_writing(scenario, cms, monkeypatch):
    scenario.use_webhook(cms)
    scenario.apply()
    assert faults() == []

    monkeypatch.setenv("MENDERY_SECRET_CMS", "whsec_b3RoZXIga2V5")
    assert faults() == ["Site atlas: atlas did not accept our credentials (HTTP 401)."]
    assert cms.publish_requests == []


def drop_a_trigger(scenario):
    table = " ON jobs_event" if connection.vendor == "postgresql" else ""
    connection.check_constraints()
    connection.cursor().execute(f"DROP TRIGGER jobs_event_no_delete{table}")


def lose_a_lease(scenario):
    scenario.add(town(2))
    leases.take("test")
    Lease.objects.all().delete()


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        (drop_a_trigger, "Triggers are missing"),
        (lose_a_lease, "Running jobs with no lease"),
        (
            lambda scenario: (scenario.folder / "town-1/index.html").unlink(),
            "missing or was changed",
        ),
        (lambda scenario: next(scenario.folder.glob("sitemap-*")).unlink(), "lacks live pages"),
        (
            lambda scenario: Page.objects.update(visibility="unlisted"),
            "names pages that are not live",
        ),
        (lambda scenario: Page.objects.update(live_revision=9), "no checked revision"),
    ],
)
def test_a_broken_promise_is_found_in_live_data(scenario, damage, finding):
    scenario.run(town(1))
    assert faults() == []

    damage(scenario)
    assert [fault for fault in faults() if finding in fault] != []


def test_a_gate_that_nobody_can_decide_is_a_fault(scenario, editor):
    scenario.apply(gates=["legal"], gate={"legal": {"reviewers": ["editor", "nobody"]}})

    assert faults() == ["Pipeline towns: No reviewer that the gate legal names can decide it."]
