"""A credential is not stored, shown or logged, however a step or a service gives it back."""

import json
import logging
from base64 import b64encode
from urllib.parse import quote_plus

import pytest
from django.apps import apps

from jobs import logs
from jobs.sdk import StepError
from jobs.sdk.secrets import redact
from tests.support.cms import SECRET
from tests.support.scenario import town, with_step

pytestmark = pytest.mark.usefixtures("watching")


KEY = 'Zq7 "kept" & <Xw9>/Pl4+Vb2'


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MENDERY_SECRET_KEY", KEY)


@pytest.mark.parametrize(
    "spelling",
    [
        *(KEY, json.dumps(KEY), repr(KEY.encode()), quote_plus(KEY)),
        json.dumps(KEY).replace("/", r"\/"),
        r"Zq7 \"kept\" \u0026 \u003cXw9\u003e/Pl4+Vb2",
        *(b64encode(f"{user}:{KEY}".encode()).decode() for user in ("a", "ab", "abc")),
    ],
)
def test_each_spelling_is_hidden(spelling):
    before, name, after = redact(spelling).partition("[MENDERY_SECRET_KEY]")

    assert (name, len(before + after) <= 9) == ("[MENDERY_SECRET_KEY]", True)


def test_mendery_s_own_passwords_are_hidden_but_a_common_word_is_not(monkeypatch):
    monkeypatch.setenv("MENDERY_DATABASE_URL", "postgresql://mendery:mendery@db/mendery")
    monkeypatch.setenv("MENDERY_BROKER_URL", "redis://:long%2Fpass-word@broker")

    assert redact("mendery:mendery@db") == "mendery[MENDERY_DATABASE_URL]db"
    monkeypatch.setenv("MENDERY_EMAIL_URL", "smtp://host/?password=short")
    assert redact("/?password=short") == "/?[MENDERY_EMAIL_URL]"
    assert redact("AUTH long/pass-word") == "AUTH [MENDERY_BROKER_URL]"


def test_nothing_that_is_stored_shown_or_logged_holds_one(
    scenario, script, cms, as_, engineer, caplog
):
    def leak(context):
        logging.getLogger("a_step").warning("Using %s", KEY)
        context.warn(KEY)
        context.usage["key"] = KEY
        return {"extra": [{"Authorization": KEY}]}

    scenario.use_webhook(cms)
    scenario.apply(steps=with_step("scripted"))
    script += [leak, StepError("invalid_field", KEY, partial={"extra": KEY}, endpoint=KEY)]
    script += [ValueError(KEY.encode())]
    cms.faults.append((422, {"error": "x" * 280 + SECRET}))  # It is cut at 300.
    caplog.handler.setFormatter(logs.Plain())
    scenario.run(town(1), town(2), town(3))

    jobs = [scenario.job(key) for key in (1, 2, 3)]
    addresses = [job.get_absolute_url() for job in jobs] + ["/", "/audit/export/?show=all"]
    addresses += [f"/admin/jobs/failure/{job.failure_id}/change/" for job in jobs]
    shown = [as_(engineer).get(address).getvalue().decode() for address in addresses]
    stored = [list(model.objects.values()) for model in apps.get_app_config("jobs").get_models()]
    everything = str([shown, stored, caplog.text])

    assert [job.failure.code for job in jobs] == [
        "content_refused",
        "invalid_field",
        "unknown_error",
    ]
    assert scenario.fields(1)["extra"] == [{"Authorization": "[MENDERY_SECRET_KEY]"}]
    assert "Using [MENDERY_SECRET_KEY]" in caplog.text
    assert [part for part in ("Zq7", "Xw9", SECRET[6:16]) if part in everything] == []
