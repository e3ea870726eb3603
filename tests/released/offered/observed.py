"""Uses a small installation as scripts do, and lists the keys that really come out.

The schemas do not say it all: replies hold more keys than they document, and commands have none.
"""

import json
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import StringIO
from typing import Any

from django.core.management import call_command
from django.db import transaction
from django.test import Client

from jobs.models import Alert
from repair.alerts.announcing import announce
from tests.support.cms import CMS
from tests.support.scenario import AS_GIVEN, STATIC, Scenario, png, town, with_step

USER = "script"
WHY = {"reason": "For the record."}
SEARCH = b"Page,Clicks,Impressions,Position\nhttps://atlas.example/ashford/,1,2,3\n"
# What is inside these comes from the user or the pipeline, not from Mendery.
USERS_OWN = {"fields", "overrides", "input", "output", "arguments", "values", "terms", "old", "new"}
SIGNED_HEADERS = re.compile(r"webhook-.*|x-.*|idempotency-key|content-type", re.IGNORECASE)

# The command, the route, the key of a job that allows it, and what it is given.
JOB_ACTIONS: list[tuple[str | None, str, str, dict[str, Any]]] = [
    ("abandon", "abandon", "clash", WHY),
    ("accept", "accept", "idea", WHY),
    ("block", "block", "clash", WHY),
    ("canonical", "make-canonical", "copy", WHY),
    ("claim", "claim", "clash", {}),
    ("comment", "comments", "clash", {"text": "Looking."}),
    ("contract", "contract", "clash", {"terms": {"goal": "Help."}} | WHY),
    ("dismiss", "dismiss", "faulty", {"code": "unexpected_noindex"} | WHY),
    ("handover", "hand-over", "clash", {"to": "other"} | WHY),
    ("pause", "pause", "clash", WHY),
    ("release", "release", "claimed", {}),
    ("relist", "restore", "hidden", WHY),
    ("repair", "repair", "clash", WHY),
    ("resolve", "resolve-conflict", "70", {"choice": "overwrite"} | WHY),
    ("resume", "resume", "paused", WHY),
    ("revise", "revise", "live", WHY),
    ("rollback", "roll-back", "live", WHY),
    ("takeover", "take-over", "claimed", WHY),
    ("takeurl", "take-url", "clash", WHY),
    ("unblock", "unblock", "blocked", WHY),
    ("unlist", "unlist", "live", WHY),
    ("waive", "waive", "long", {"code": "too_long", "field": "title"} | WHY),
    ("withdraw", "withdraw", "live", WHY),
    (None, "evidence", "clash", {"url": "https://a.example/"}),
    (None, "recheck", "live", {}),
]


def keys_in(value: Any, path: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from keys_in(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            if key not in USERS_OWN:
                yield from keys_in(inner, f"{path}.{key}")


@contextmanager
def undone() -> Iterator[None]:
    """Roll back what happens inside, so that the next action finds the same job."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


class Tour:
    def __init__(self, scenario: Scenario, receiver: CMS) -> None:
        self.scenario, self.receiver = scenario, receiver
        self.facts: set[str] = set()
        self.ids: dict[str, int] = {}
        for name in (USER, "other"):
            self.run("user", "add", name, "--role=lead", "--role=engineer")
        token = self.run("token", USER).split()[0]
        self.client = Client(headers={"Authorization": f"Bearer {token}"})

    def take(self) -> set[str]:
        self._set_up()
        self._act_on_jobs()
        self._import()
        self._run_batches()
        self._raise_an_alert()
        self._read()
        self._list_webhooks()
        return self.facts

    def run(self, *arguments: object) -> str:
        with suppress(SystemExit):  # The doctor finds no worker.
            call_command(*map(str, arguments), stdout=(out := StringIO()), stderr=StringIO())
        return out.getvalue()

    def command(self, name: str, *arguments: object, nested: bool = True) -> Any:
        printed = json.loads(self.run(*name.split(), *arguments, "--json"))
        self._note(f"command {name} --json prints", printed, nested=nested)
        return printed

    def get(self, route: str, *ids: object) -> Any:
        return self._reply("GET", route, self.client.get(self._address(route, ids)), nested=True)

    def post(self, route: str, *ids: object, nested: bool = True, **body: Any) -> Any:
        reply = self.client.post(self._address(route, ids), body, content_type="application/json")
        return self._reply("POST", route, reply, nested=nested)

    def _address(self, route: str, ids: tuple[object, ...]) -> str:
        return "/api/v1/" + re.sub(r"\{\w+\}", "{}", route).format(*ids)

    def _reply(self, method: str, route: str, reply: Any, *, nested: bool) -> Any:
        subject = f"api {method} /api/v1/{route}"
        assert reply.status_code < 300, f"{subject} answered {reply.content[:300]!r}"
        self._note(f"{subject} gives", reply.json(), nested=nested)
        return reply.json()

    def _note(self, start: str, value: Any, *, nested: bool = True) -> None:
        self.facts |= {f"{start} {key}" for key in keys_in(value) if nested or key.count(".") == 1}

    def _act(self, route: str, key: str, **body: Any) -> Any:
        """Note only the reply's outer keys: what is inside a job is pinned where one is read."""
        return self.post(f"jobs/{{job_id}}/{route}", self.ids[key], nested=False, **body)

    def _set_up(self) -> None:
        scenario = self.scenario
        scenario.apply(limits={"title": {"max": 30}}, waivable=["too_long"])
        scenario.apply("gated", gates=["approval"])
        scenario.apply("posts", **AS_GIVEN)
        scenario.run(town("live", "Ashford"), town("faulty"), town("hidden"))
        stuck = [town(key, region="") for key in ("claimed", "paused", "blocked")]
        scenario.run(town("live", "Ashford", "Devon"), town("long", "Long " * 10), *stuck)
        scenario.add(town("clash", "Ashford"), town("copy", "Town faulty", path="/copy/"))
        scenario.add(town("gate"), pipeline="gated")
        scenario.conflict_with_a_post()
        scenario.tamper("/town-faulty/", "index, follow", "noindex")
        self.command("recheck", "--site=atlas")
        self._send_to_other_systems()
        self.ids = {job["key"]: job["id"] for job in self.command("jobs")}
        idea = self.command("propose", "Idea", "--pipeline=towns", f"--as={USER}", nested=False)
        self.ids["idea"] = idea["id"]
        self.run("claim", self.ids["claimed"], "--as=other")
        for route, key in [("pause", "paused"), ("block", "blocked"), ("unlist", "hidden")]:
            self._act(route, key, **WHY)
        for route, key in [("withdraw", "sent.md"), ("repair", "report")]:
            self._act(route, key, **WHY)
        scenario.run()

    def _send_to_other_systems(self) -> None:
        scenario = self.scenario
        signed = {"url": self.receiver.url, "secret_env": "MENDERY_SECRET_CMS"}
        shop = {"kind": "external", "base_url": "https://shop.example"} | signed
        scenario.configure(
            site={"shop": shop},
            pipeline={"feeds": {"site": "shop"}},
            channel={"hook": {"kind": "webhook"} | signed},
        )
        failure = {"task": "price", "message": "Too low.", "fields": {"price": -5}}
        self.post("pipelines/{name}/reports", "feeds", key="report", failure=failure)
        scenario.use_webhook(self.receiver)
        asks = {"http": {"options": signed | {"reads": ["title"]}}}
        scenario.apply("sent", site="cms", key=None, steps=with_step("http"), step=asks, **AS_GIVEN)
        scenario.site = STATIC
        post = "---\ntitle: Sent\n---\n![A dot](dot.png) Text."
        scenario.add_files({"sent.md": post, "dot.png": png()}, pipeline="sent")
        scenario.run()

    def _act_on_jobs(self) -> None:
        edited = self._act("repair", "long", set={"region": "Fife"}, rerun=None, **WHY)
        edit = next(event["id"] for event in edited["events"] if event["action"] == "edited")
        undo = ("undo", "undo", "long", {"event": edit} | WHY)
        for name, route, key, body in [*JOB_ACTIONS, undo]:
            with undone():
                self._act(route, key, **body)
            flags = [f"--{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in body.items()]
            if name:
                with undone():
                    self.command(name, self.ids[key], *flags, f"--as={USER}", nested=False)
        with undone():
            self.command("review", self.ids["gate"], "--approve", f"--as={USER}", nested=False)
        stamp = self.get("jobs/{job_id}", self.ids["gate"])["content_stamp"]
        self._act("review", "gate", decision="approve", content_stamp=stamp)
        self.post("jobs/{job_id}/check", self.ids["clash"])
        self.post("jobs/next", nested=False)
        self.post("proposals", pipeline="towns", title="Another", nested=False)
        self.post("jobs", pipeline="towns", key="new", fields=town("new"), nested=False)
        self.scenario.job("clash").suggestions.create(
            ask="fix",
            asked_by=self.scenario.job("claimed").claimed_by,
            answered_at="2026-01-02T00Z",
        )

    def _import(self) -> None:
        table = self.scenario.table([town("imported"), town("gap", region="")])
        self.command("import", table, "--pipeline=towns", "--dry-run")
        file = {"file_name": table.name, "file": b64encode(table.read_bytes()).decode()}
        upload = self.post("imports", pipeline="towns", **file)["id"]
        self.post("imports/{upload_id}/preview", upload, reading={})
        self.scenario.run()
        self.get("imports/{upload_id}", upload)
        self.post("imports/{upload_id}/start", upload)
        self.scenario.run()
        self.get("imports/{upload_id}", upload)
        (search := self.scenario.home / "search.csv").write_bytes(SEARCH)
        self.command("measure", search, "--site=atlas")
        file = {"file_name": search.name, "file": b64encode(SEARCH).decode()}
        self.post("sites/{name}/measurements", "atlas", **file)

    def _run_batches(self) -> None:
        who, why = f"--as={USER}", "--reason=Because."
        with undone():
            self.post("batches", action="pause", selection={}, **WHY)
        edit = ("edit", "--field=path", "--value=/one/", "--code=missing_field")
        batch = self.command("batch preview", *edit, who, why)["id"]
        for name, body in [("prefer", {"field": "id"}), ("start", {}), ("pause", WHY)]:
            self._steer(name, batch, body)
        self._steer("resume", batch, WHY)
        with undone():
            self._steer("cancel", batch, WHY)
        self.scenario.run()
        self.command("batch show", batch)
        self.get("batches/{batch_id}", batch)
        self.get("batches/{batch_id}/items", batch)
        self._steer("undo", batch, WHY)

    def _steer(self, name: str, batch: int, body: dict[str, str]) -> None:
        with undone():
            self.post(f"batches/{{batch_id}}/{name}", batch, **body)
        self.command(
            f"batch {name}", batch, *(f"--{k}={v}" for k, v in body.items()), f"--as={USER}"
        )

    def _raise_an_alert(self) -> None:
        announce(alert := Alert.objects.create(key="x", kind="spike", message="Oh.", link="/"))
        self.command("alerts", "--test=hook")
        self.get("alerts")
        self.post("alerts/{alert_id}/acknowledge", alert.pk)
        self.post("alerts/{alert_id}/mute", alert.pk, hours=0, **WHY)
        alert.cleared_at = alert.raised_at
        announce(alert)
        self.scenario.run()

    def _read(self) -> None:
        for key in ("clash", "faulty", "gate", "live", "long"):
            self.command("job", self.ids[key])
            self.get("jobs/{job_id}", self.ids[key])
        self.command("causes")
        self.command("doctor")
        self.command("prune", "--older-than=1", "--dry-run", "--reason=Because.")
        for route in ("jobs", "events", "causes", "batches"):
            self.get(route)
        self.get("sites/{name}/posts", "blog")
        self._act("revise", "live", **WHY)
        self.post(
            "jobs/{job_id}/repair",
            self.scenario.job("live").pk,
            set={"path": "/moved/"},
            nested=False,
            **WHY,
        )
        self.scenario.run()
        self.get("sites/{name}/redirects", "atlas")
        self._note("api error gives", self.client.get("/api/v1/jobs/0").json())
        self._note("route GET /healthz gives", self.client.get("/healthz").json())
        metrics = re.findall(r"^# TYPE (\w+)", self.client.get("/metrics").text, re.MULTILINE)
        self.facts |= {f"metric {name}" for name in metrics}
        unknown = {"document": {"pipeline": {"x": {"based_on": "?"}}}} | WHY
        refusal = self.client.post("/api/v1/apply", unknown, content_type="application/json")
        bases = re.findall(r"\w+", refusal.json()["error"]["message"].partition("one of:")[2])
        self.facts |= {f"file pipeline.based_on allows {name!r}" for name in bases}

    def _list_webhooks(self) -> None:
        for headers, body in self.receiver.requests:
            start = f"webhook {body['type']} sends"
            self._note(start, body)
            self.facts |= {
                f"{start} header {h.lower()}" for h in headers if SIGNED_HEADERS.match(h)
            }
