"""Writes the folder of a release whose stored data has a new shape. Not part of the suite.

RELEASE=0.3 .venv/bin/pytest tests/released/make.py
"""

import json
import os
import sqlite3
import zipfile
from contextlib import closing
from io import BytesIO
from pathlib import Path

import pytest
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.apps import apps

from jobs.accounts import tokens
from jobs.accounts.actors import COMMAND_LINE
from jobs.engine import leases, worker_loop
from jobs.models import Alert, Decision, Job, Site
from jobs.planning.plan import Plan
from repair.actions.abandon import abandon
from repair.actions.attach import attach
from repair.actions.claim import claim
from repair.actions.comment import comment
from repair.actions.hide import unlist, withdraw
from repair.actions.import_measurements import import_sent_measurements
from repair.actions.propose import propose
from repair.actions.repair import repair
from repair.actions.review import review
from repair.actions.revise import revise
from repair.actions.save_site import save_site
from repair.actions.saved_views import save_view
from repair.actions.second_factor import add_second_factor
from repair.actions.start_thread import start_thread
from repair.alerts.announcing import announce
from repair.exports.as_json import job_detail
from repair.imports.actions import upload_file
from repair.operations.backups import back_up
from tests.support.batches import started
from tests.support.cms import SECRET
from tests.support.scenario import AS_GIVEN, png, town

pytestmark = pytest.mark.usefixtures("watching")

WHY = {"reason": "For the record."}
# These hold only what is under way, or what needs a model or a remote site.
MAY_BE_EMPTY = {"HostTurn", "LinkStatus", "Presence", "SitemapChange", "TokenUse", "WriteIntent"}
MAY_BE_EMPTY |= {"CacheEntry"}


def test_make(committed, scenario, editor, reviewer, lead, api, monkeypatch):
    monkeypatch.setattr(worker_loop, "process_name", lambda: "worker:1")
    scenario.configure(
        team={"desk": {"members": ["editor"]}},
        channel={"leads": {"kind": "email", "to": ["leads@team.example"]}},
    )
    towns = scenario.apply(limits={"title": {"max": 60}})
    scenario.configure(rule={"gaps": {"code": "missing_field", "team": "desk"}})
    scenario.run(town("live", "Łódź", "Long " * 80), town("moved"), town("unlisted"), town("gone"))
    scenario.run(town("clash", "Łódź"), town("gap", region=""), town("dropped", region=""))
    repair(editor, revise(editor, scenario.job("moved"), **WHY), values={"path": "/new/"}, **WHY)
    unlist(editor, scenario.job("unlisted"), **WHY)
    withdraw(lead, scenario.job("gone"), **WHY)
    abandon(lead, scenario.job("dropped"), **WHY)
    comment(editor, claim(editor, scenario.job("clash")), text="Looking.")
    attach(
        editor, scenario.job("gap"), title="Notes", file_name="notes.bin", file=bytes(range(256))
    )
    scenario.job("gap").suggestions.create(
        ask="fix",
        asked_by=lead.user,
        values={"region": "Kent"},
        answered_at=towns.current.created_at,
    )
    started(lead, "assign", {"filter": {"code": "missing_field"}}, to="editor")

    gated = scenario.apply("gated", gates=["source", "approval"])
    scenario.add(town("reviewed"), pipeline="gated")
    scenario.apply("posts", key=None, **AS_GIVEN)
    post = "---\ntitle: A post\ndate: 2026-01-02\ntags: [a, b]\n---\n![A dot](dot.png) Text."
    scenario.add_files({"post.md": post, "dot.png": png()}, pipeline="posts")
    scenario.run()
    review(reviewer, scenario.job("reviewed"), Decision.APPROVE)
    propose(editor, gated, title="An idea", terms={"goal": "Help."})
    scenario.tamper("/new/", "index, follow", "noindex")
    scenario.recheck()
    search = b"Top pages,Clicks,Impressions,CTR,Position\nhttps://atlas.example/lodz/,1,20,5%,3.5"
    import_sent_measurements(lead, Site.objects.get(), name="s.csv", data=search, until=None)
    upload_file(lead, towns, name="a.csv", size=1, file=BytesIO(b"id,name\n9,A"))

    elsewhere = {"kind": "external", "base_url": "https://shop.example"}
    elsewhere |= {"url": "https://shop.example/hook", "secret_env": "MENDERY_SECRET_SHOP"}
    blog = {"kind": "inventoried", "base_url": "https://blog.example"}
    scenario.configure(site={"shop": elsewhere, "blog": blog}, pipeline={"feeds": {"site": "shop"}})
    failure = {"task": "price", "message": "Too low.", "fields": {"price": -5.5}, "traceback": "x"}
    assert api(lead, "pipelines/feeds/reports", key="A1", failure=failure).status_code == 200
    scenario.run()
    repair(editor, scenario.job("A1"), values={"price": 5.5}, **WHY)

    scenario.apply("linked", links={"related": 1, "by": "region"})
    for rows in ([town("n1"), town("n2"), town("n3")], [town("n1"), town("n2", "Nearer")]):
        scenario.add(*rows, pipeline="linked")
        scenario.run()
    start_thread(reviewer, scenario.job("clash"), field="title", text="@lead, which Łódź?")
    save_view(editor, name="Gaps", address="/?code=missing_field", shared=True)
    hook = {"kind": "webhook", "base_url": "https://hook.example", "url": "https://hook.example/in"}
    save_site(COMMAND_LINE, "hook", hook, credential=SECRET, **WHY)
    add_second_factor(reviewer.user, "A" * 32)
    SocialAccount.objects.create(user=editor.user, provider="https://id.example", uid="7")
    scenario.run()
    scenario.add(town("running"))
    scenario.add(town("queued"))
    leases.take("worker:2")
    announce(Alert.objects.create(key="x", kind="spike", message="It broke.", link="/"))
    monkeypatch.setattr(tokens.secrets, "token_urlsafe", lambda size: "of-the-fixture")
    token = tokens.issue(lead.user)[1]

    models = [m for app in ("jobs", "accounts") for m in apps.get_app_config(app).get_models()]
    models += [Authenticator, SocialAccount]
    assert {model.__name__ for model in models if not model.objects.exists()} <= MAY_BE_EMPTY
    expected = {
        "token": token,
        "rows": {model._meta.label: model.objects.count() for model in models},
        "remaining": {
            job.pk: [step.name for step in Plan.load(job).rerun("onward")]
            for job in Job.objects.all()
        },
        "jobs": [job_detail(job) for job in Job.objects.order_by("id")],
    }
    (folder := Path(__file__).parent / os.environ["RELEASE"]).mkdir()
    (folder / "expected.json").write_text(
        json.dumps(expected).replace(', {"id"', ',\n{"id"') + "\n"
    )
    with zipfile.ZipFile(back_up(COMMAND_LINE, scenario.home / "backup.zip")) as backup:
        (folder / "manifest.json").write_text(
            f"{json.dumps(json.loads(backup.read('manifest.json')))}\n"
        )
        with closing(sqlite3.connect(backup.extract("database", scenario.home))) as database:
            (folder / "database.sql").write_text("\n".join(database.iterdump()) + "\n")
