# ruff: noqa: I001
"""Made this folder. It needs the code of release 0.1, and is not part of the suite.

Unpack `git archive 4a6d708`, copy this file to `tests/released/0.1-abandoned/` there, and run
`pytest tests/released/0.1-abandoned/make.py`. It writes the other files beside itself.

A word that begins with "dropped" must never reach the site, one that begins with "kept" must
stay or arrive there, and one that begins with "pending" is an open job's saved draft.
"""

import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import timedelta
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from django.apps import apps
from django.utils import timezone

from jobs.accounts.actors import COMMAND_LINE
from jobs.engine import shift
from jobs.models import Decision, Job
from jobs.sdk import StepError
from repair.actions import prune
from repair.actions.abandon import abandon
from repair.actions.hide import restore, withdraw
from repair.actions.repair import repair
from repair.actions.review import review
from repair.actions.revise import revise
from repair.actions.set_contract import set_contract
from repair.as_json import job_detail
from repair.operations.backups import back_up
from tests.support.world import AS_GIVEN, png

HERE = Path(__file__).parent
WHY = {"reason": "For the record."}
STEPS = ["validate", "assign_url", "link", "preflight", "publish", "sitemap", "verify"]
LONG = " Long." * 60
LIVE = {
    "articles": [
        "edit",
        "over",
        "reset",
        "long",
        "path",
        "undone",
        "held",
        "rechecked",
        "queued",
        "further",
        "leaked",
        "withdrawn",
        "restored",
        "draft",
        "links",
        "target",
    ],
    "gated": ["rejected", "waiting"],
}


def add_row(world, rows, key, pipeline="articles", hold=False, **changed):
    row = {"id": key, "title": f"On {key}", "body": f"Text kept{key}.", "description": "About."}
    rows[pipeline][key] = rows[pipeline].get(key, row) | changed
    world.add(rows[pipeline][key], pipeline=pipeline, hold=hold)


def add_post(world, files, key, word, shade, title="A post", hold=False):
    # The long name makes the list of images a blob.
    image = f"{word}{key}.png"
    body = f"Text {word}{key}. ![Dot]({'./' * 150}{image})"
    files.update({f"{key}.md": f"---\ntitle: {title} {key}\n---\n{body}", image: png(shade)})
    world.add_files(files, pipeline="posts", hold=hold)


def recheck_closes_by_itself(world, key):
    path = world.page(key).path
    world.tamper(path, "index, follow", "noindex")
    world.recheck()
    assert world.job(key).is_open
    world.tamper(path, "noindex", "index, follow")
    world.recheck()
    assert world.job(key).state == "completed"


def test_make(committed, world, editor, reviewer, lead, api, script, monkeypatch):
    rows, files = {name: {} for name in LIVE}, {}

    add, post = partial(add_row, world, rows), partial(add_post, world, files)

    def edit(key, rerun=None, resets=(), **values):
        job = world.job(key) if world.job(key).is_open else revise(editor, world.job(key), **WHY)
        repair(editor, job, values=values, resets=resets, rerun=rerun, **WHY)

    def drop(key):
        abandon(lead, world.job(key), **WHY)

    monkeypatch.setattr(shift, "process_name", lambda: "worker:1")
    world.apply("articles", steps=STEPS, **AS_GIVEN)
    world.apply("gated", steps=STEPS, gates=["approval"], **AS_GIVEN)
    world.apply("posts", steps=STEPS, key=None, **AS_GIVEN)

    # An import with an image, abandoned on hold. What its old attempts read has been pruned.
    post("pruned", "kept", 1)
    world.run()
    post("pruned", "dropped", 2, hold=True)
    drop("pruned.md")
    with monkeypatch.context() as patch:
        later = SimpleNamespace(now=lambda: timezone.now() + timedelta(days=2))
        patch.setattr(prune, "timezone", later)
        assert prune.prune(COMMAND_LINE, days=1, **WHY).values

    for pipeline, keys in LIVE.items():
        for key in keys:
            add(key, pipeline, **({"body": f"Text keptlong.{LONG}"} if key == "long" else {}))
    post("images", "kept", 3)
    for key in LIVE["gated"]:
        world.approve_everything(key, reviewer)
    for key in ("over", "reset"):
        add(key, description=f"About dropped{key}source." if key == "reset" else "About it.")
        edit(key, "onward", description=f"About kept{key}ride.")
    for key in ("withdrawn", "restored"):
        withdraw(lead, world.job(key), **WHY)
    world.run()

    # Abandoned edits.
    edit("edit", body="Text droppededit.")
    edit("over", description="About droppedover.")
    edit("reset", resets=["description"])
    edit("long", body=f"Text droppedlong.{LONG}")
    edit("path", path="/droppedpath/")
    edit("undone", body="Text droppedundone.")
    edit("undone", resets=["body"])
    edit("leaked", body="Text keptleaked, and keptpublished.")
    edit("withdrawn", body="Text droppedwithdrawn.")
    edit("draft", title="On droppeddraft")
    for key in ("edit", "over", "reset", "long", "path", "undone", "leaked", "withdrawn", "draft"):
        drop(key)

    # Release 0.1 publishes the first of these. It completes the second without telling the site.
    add("leaked", description="About it.")
    add("withdrawn", description="About keptwhilehidden.")
    world.run()
    assert "keptpublished" in world.html(world.page("leaked").path)
    assert world.job("withdrawn").state == "completed"

    restore(lead, world.job("restored"), **WHY)
    drop("restored")

    edit("rejected", "onward", title="On droppedrejected")
    world.run()
    review(reviewer, world.job("rejected"), Decision.REJECT, note="No.")

    # It fails after it has published, and is edited again.
    world.apply("articles", steps=[*STEPS[:-1], "scripted", "verify"], **AS_GIVEN)
    script.append(StepError("missing_field", "It broke.", field="body"))
    edit("further", "onward", body="Text keptfurther, and keptsent.")
    world.run()
    assert world.job("further").in_repair
    edit("further", body="Text droppedfurther.")
    drop("further")
    world.apply("articles", steps=STEPS, **AS_GIVEN)

    targets = {"link_targets": [world.page("target").url]}
    set_contract(editor, revise(editor, world.job("links"), **WHY), targets, **WHY)
    drop("links")
    recheck_closes_by_itself(world, "links")

    # Abandoned imports.
    add("never", hold=True, body="Text droppednever.")
    add("held", hold=True, body=f"Text droppedheld.{LONG}")
    add("long", hold=True, body="Text droppedlongimport.")
    add("rechecked", hold=True, body="Text droppedrechecked.")
    add("queued", hold=True, body="Text droppedqueued.")
    add("waiting", "gated", hold=True, body="Text droppedwaiting.")
    post("images", "dropped", 4, hold=True)
    for key in ("never", "held", "long", "rechecked", "queued", "waiting", "images.md"):
        drop(key)
    recheck_closes_by_itself(world, "rechecked")
    add("waiting", "gated", description="About keptatthegate.")
    world.run()
    assert world.job("waiting").state == "awaiting_review"

    shop = {"kind": "external", "base_url": "https://shop.example"}
    shop |= {"url": "https://shop.example/hook", "secret_env": "MENDERY_SECRET_SHOP"}
    world.configure(site={"shop": shop}, pipeline={"feeds": {"site": "shop"}})
    failure = {"task": "price", "message": "Wrong.", "fields": {"label": "As reported."}}
    assert api(lead, "pipelines/feeds/reports", key="external", failure=failure).status_code == 200
    edit("external", label="Label droppedexternal.")
    drop("external")

    # These jobs are open at the upgrade.
    edit("draft", body="Text pendingdraft.")
    add("queued", description="About keptinthequeue.")
    post("images", "dropped", 4, title="A keptretitled")

    models = apps.get_app_config("jobs").get_models()
    abandoned = map(job_detail, Job.objects.filter(state="abandoned").order_by("id"))
    expected = {
        "rows": {model._meta.label: model.objects.count() for model in models},
        "abandoned": [
            {name: job[name] for name in ("id", "key", "fields", "overrides", "contract")}
            for job in abandoned
        ],
        "imported": {pipeline: list(each.values()) for pipeline, each in rows.items()},
    }
    (HERE / "expected.json").write_text(json.dumps(expected).replace(', {"id"', ',\n{"id"') + "\n")
    on_disk = {
        str(file.relative_to(world.home)): file.read_bytes().decode("latin-1")
        for folder in ("atlas", "posts")
        for file in sorted((world.home / folder).rglob("*"))
        if file.is_file()
    }
    (HERE / "files.json").write_text(json.dumps(on_disk, indent=0) + "\n")
    with zipfile.ZipFile(back_up(COMMAND_LINE, world.home / "backup.zip")) as backup:
        manifest = json.loads(backup.read("manifest.json"))
        (HERE / "manifest.json").write_text(f"{json.dumps(manifest)}\n")
        with closing(sqlite3.connect(backup.extract("database", world.home))) as database:
            dump = "\n".join(database.iterdump()).replace(f"{Path.cwd()}/", "")  # In tracebacks.
            (HERE / "database.sql").write_text(f"{dump}\n")
