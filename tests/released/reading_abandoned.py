"""Checks an installation that was upgraded from `0.1-abandoned`, which is its one argument.

That folder's `make.py` says what happened to each page, and what its words mean.
"""

import json
import re
import sys
from pathlib import Path

import django

django.setup()

from django.apps import apps  # noqa: E402
from django.conf import settings  # noqa: E402
from django.test import Client  # noqa: E402

from jobs.accounts.actors import Actor  # noqa: E402
from jobs.accounts.models import User  # noqa: E402
from jobs.models import Decision, Job, Override, Page, State  # noqa: E402
from repair.actions.abandon import abandon  # noqa: E402
from repair.actions.hide import restore, unlist  # noqa: E402
from repair.actions.pick_up import pick_up  # noqa: E402
from repair.actions.repair import repair  # noqa: E402
from repair.actions.review import review  # noqa: E402
from repair.exports.as_json import job_detail  # noqa: E402
from tests.support.batches import EVERY_JOB, started  # noqa: E402
from tests.support.scenario import AS_GIVEN, Scenario  # noqa: E402

WHY = {"reason": "After the upgrade."}
expected = json.loads(Path(sys.argv[1], "expected.json").read_text())
scenario = Scenario(settings.MENDERY_HOME)
lead, reviewer = (Actor.of(User.objects.get(username=name)) for name in ("lead", "reviewer"))


def words(kind):
    """Return the words of this kind in the site's files and their names."""
    files = [file for file in scenario.folder.rglob("*") if file.is_file()]
    texts = (f"{f.relative_to(scenario.folder)} {f.read_text('latin-1')}" for f in files)
    return set(re.findall(rf"{kind}[a-z]+", " ".join(texts)))


def html(key):
    return scenario.html(scenario.page(key).path)


def finish():
    """Run every job, and approve whatever reaches a gate."""
    scenario.run()
    for job in Job.objects.filter(state=State.AWAITING_REVIEW):
        review(reviewer, job, Decision.APPROVE)
    scenario.run()
    left = Job.objects.filter(closed_at=None).exclude(page__key="never")
    assert not left, [(job.page.key, job.state, job.failure) for job in left]
    assert scenario.breaches() == []


def check_the_site(after):
    finish()
    assert not (leaked := words("dropped") | words("pending")), (after, leaked)
    assert not (lost := kept - words("kept")), (after, lost)
    assert scenario.page("target").path not in html("links"), after
    assert all(f"-kept{key}.png" in html(f"{key}.md") for key in ("images", "pruned")), after


def check_abandoned_jobs_read_as_they_did():
    for then in expected["abandoned"]:
        now = json.loads(json.dumps(job_detail(Job.objects.get(pk=then["id"]))))
        assert {name: now[name] for name in then} == then, (then, now["fields"], now["overrides"])


def last_abandoned(key):
    return Job.objects.filter(page__key=key, state=State.ABANDONED).latest("id")


# It opens whole.
for label, count in expected["rows"].items():
    if label not in ("jobs.JobCount", "jobs.Override"):
        assert apps.get_model(label).objects.count() >= count, label
taken_off = Override.history.filter(history_change_reason__startswith="Set aside")
gone, put_back = (taken_off.filter(history_type=kind).count() for kind in "-+")
assert Override.objects.count() + gone - put_back == expected["rows"]["jobs.Override"]
check_abandoned_jobs_read_as_they_did()
assert scenario.breaches() == []
assert scenario.page("rejected").title == "On rejected"
assert [each["new"] for each in job_detail(scenario.job("draft"))["pending"]] == [
    "Text pendingdraft."
]
assert [each["field"] for each in job_detail(scenario.job("external"))["set_aside"]] == ["label"]
assert not scenario.page("external").overrides.exists()
assert job_detail(last_abandoned("leaked"))["set_aside"] == []
assert job_detail(last_abandoned("undone"))["set_aside"] == []

client = Client(HTTP_HOST="localhost")
client.force_login(lead.user)
lists = ["/", "/causes/", "/reviews/", "/board/", "/pages/", "/dashboard/", "/audit/", "/alerts/"]
rows = [*Job.objects.all(), *Page.objects.all()]
for address in [*lists, *(row.get_absolute_url() for row in rows)]:
    assert client.get(address).status_code == 200, address

# No later job publishes what was set aside, or loses what was accepted.
kept = words("kept") | {"keptatthegate", "keptinthequeue", "keptretitled"}
assert {"keptpublished", "keptsent", "keptoverride", "keptresetride"} <= kept
abandon(lead, scenario.job("draft"), **WHY)
check_the_site("the jobs that were open")

jobs = Job.objects.count()
for pipeline, rows in expected["imported"].items():
    report = scenario.add(*rows, pipeline=pipeline)
    assert report.unchanged == len(rows), report
    assert report.set_aside, report
assert scenario.add_files({}, pipeline="posts").unchanged == 2
assert Job.objects.count() == jobs

for pipeline, rows in expected["imported"].items():
    scenario.add(*(row | {"tags": "keptreimported"} for row in rows), pipeline=pipeline)
check_the_site("a changed row")
assert scenario.page("never").visibility == "draft"
assert {scenario.page(key).visibility for key in ("withdrawn", "restored")} == {"withdrawn"}

hidden = ["edit", "rejected", "held", "images.md"]
for key in hidden:
    unlist(lead, scenario.job(key), **WHY)
scenario.run()
for key in [*hidden, "withdrawn", "restored"]:
    restore(lead, scenario.job(key), **WHY)
kept |= {"keptwithdrawn", "keptwhilehidden", "keptrestored"}
check_the_site("unlisting and restoring")

steps = ["validate", "assign_url", "link", "preflight", "publish", "sitemap", "verify"]
changed = {"steps": steps, "passages": {"after": "Rolled out."}, **AS_GIVEN}
scenario.apply("articles", **changed)
scenario.apply("gated", gates=["approval"], **changed)
scenario.apply("posts", key=None, **changed)
started(lead, "roll_out", EVERY_JOB)
check_the_site("a roll-out")
assert all("Rolled out." in html(key) for key in ("edit", "rejected", "pruned.md"))

# A person can still pick each of them up.
for job in Job.objects.filter(state=State.ABANDONED).exclude(page__key="external").order_by("id"):
    if job_detail(job)["set_aside"]:
        pick_up(lead, job, **WHY)
for job in Job.objects.filter(closed_at=None):
    repair(lead, job, **WHY)
finish()
picked_up = "edit over resetsource long path withdrawn draft rejected further never held "
picked_up += "rechecked queued waiting images pruned"
assert words("dropped") == {f"dropped{each}" for each in picked_up.split()}, words("dropped")
assert words("pending") == {"pendingdraft"}
assert scenario.page("target").path in html("links")
assert any("droppedimages" in file.name for file in scenario.folder.rglob("*.png"))
