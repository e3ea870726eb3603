"""Checks an installation that has restored a release's folder, which is its one argument."""

import json
import sys
from pathlib import Path

import django

django.setup()

from django.apps import apps  # noqa: E402
from django.test import Client  # noqa: E402

from config.drain import drain  # noqa: E402
from jobs.accounts import tokens  # noqa: E402
from jobs.models import Attachment, Batch, Decision, Job, Page, Upload  # noqa: E402
from jobs.planning.plan import Plan  # noqa: E402
from repair.actions.repair import repair  # noqa: E402
from repair.actions.review import review  # noqa: E402
from repair.exports.as_json import job_detail  # noqa: E402
from repair.operations.promises import PROMISES  # noqa: E402


def holds(now, then):
    """A later version may add keys, and nothing else."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], then[key]) for key in then)
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def job(key):
    return Job.objects.filter(page__key=key).latest("id")


expected = json.loads(Path(sys.argv[1], "expected.json").read_text())
lead = tokens.actor_of(expected["token"])

for label, count in expected["rows"].items():
    assert len(apps.get_model(label).objects.all()) >= count or label in (
        "jobs.JobCount",
        "jobs.Lease",
        "jobs.PageCount",
    ), label
for then in expected["jobs"]:
    if then["state"] != "running":  # The restore has rescued that one.
        stored = Job.objects.get(pk=then["id"])
        assert holds(json.loads(json.dumps(job_detail(stored))), then), then["key"]
        steps = [step.name for step in Plan.load(stored).rerun("onward")]
        assert steps == expected["remaining"][str(stored.pk)], (then["key"], steps)

client = Client(HTTP_HOST="localhost")
client.force_login(lead.user)
rows = [row for model in (Job, Page, Batch, Upload) for row in model.objects.all()]
lists = ["/", "/causes/", "/reviews/", "/board/", "/pages/", "/dashboard/", "/audit/", "/alerts/"]
for address in [*lists, *(row.get_absolute_url() for row in rows)]:
    assert client.get(address).status_code == 200, address
evidence = client.get(f"/evidence/{Attachment.objects.get().pk}/")
assert evidence.getvalue() == bytes(range(256))

live = dict(Page.objects.exclude(live_revision=None).values_list("id", "live_revision"))
repair(lead, job("running"), reason="Now.")
review(lead, job("reviewed"), Decision.APPROVE)
drain(timeout=120)
assert [job(key).page.visibility for key in ("running", "queued", "reviewed")] == ["published"] * 3
assert live
assert dict(Page.objects.filter(pk__in=live).values_list("id", "live_revision")) == live
assert [breach for check in PROMISES.values() for breach in check()] == []
