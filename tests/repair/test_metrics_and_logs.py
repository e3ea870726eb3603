import json
import logging

import pytest
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from jobs import logs
from jobs.accounts import tokens
from tests.support.history import attempts
from tests.support.scenario import town, with_step

pytestmark = pytest.mark.usefixtures("watching")


def scrape(actor):
    headers = {"Authorization": f"Bearer {tokens.issue(actor.user)[1]}"}
    families = text_string_to_metric_families(Client().get("/metrics", headers=headers).text)
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


def test_prometheus_reads_the_counts(scenario, viewer):
    scenario.conflict()
    attempts(scenario.job(1), "publish", 2, "timeout")  # No pass has added these up yet.

    samples = scrape(viewer)

    assert samples["mendery_jobs", "towns", "needs_manual_repair"] == 1
    assert samples["mendery_jobs", "towns", "queued"] == 0
    assert samples["mendery_attempts_total", "succeeded", "towns", "validate"] == 2
    assert (
        samples["mendery_failures_total", "permanent", "url_conflict", "towns", "assign_url"] == 1
    )
    assert samples["mendery_failures_total", "transient", "timeout", "towns", "publish"] == 2
    assert samples["mendery_repair_oldest_seconds", "towns"] > 0
    assert samples["mendery_processes", "worker"] == 0


def test_more_pages_files_and_strange_codes_add_no_series(scenario, viewer):
    attempts(scenario.conflict(), "publish", 1, "strange_0")
    series = set(scrape(viewer))

    scenario.import_path(scenario.table([town(3), town(4)]).rename(scenario.home / "other.csv"))
    attempts(scenario.job(3), "publish", 1, "strange_1", field="anything")
    scenario.run()

    assert set(scrape(viewer)) == series


def test_metrics_take_a_token_and_health_takes_none(as_, engineer):
    wrong = Client(headers={"Authorization": "Bearer mnd_wrong"})
    for client in (Client(), wrong, as_(engineer)):
        assert client.get("/metrics").status_code == 401
    assert Client().get("/healthz").json() == {"status": "ok"}


def test_a_steps_own_log_line_carries_its_jobs_correlation_id_and_no_secret(
    scenario, script, monkeypatch
):
    monkeypatch.setenv("MENDERY_SECRET_X", "open sesame")
    lines, formats = [], [logs.Json(), logs.Plain()]
    handler, logger = logging.Handler(), logging.getLogger("their.step")
    handler.emit = lambda record: lines.extend(each.format(record) for each in formats)
    monkeypatch.setattr(logger, "handlers", [handler])
    script.append(
        lambda context: logger.error("Sent\n%s", "open sesame", exc_info=ValueError("open sesame"))
    )
    scenario.apply(steps=with_step("scripted"))

    job = scenario.run(town(1))
    logger.error("Afterwards.")

    during, after = json.loads(lines[0]), json.loads(lines[2])
    assert (during["correlation_id"], during["job"]) == (str(job.correlation_id), job.pk)
    assert (during["level"], during["message"]) == ("ERROR", "Sent\n[MENDERY_SECRET_X]")
    assert {"time", "logger", "traceback"} <= set(during)
    assert str(job.correlation_id) in lines[1]
    assert ("sesame" in "".join(lines), "correlation_id" in after) == (False, False)
