"""A month of a shop's feed, while editors repair in the form, the grid and the sheet."""

import random
from datetime import timedelta
from itertools import count, cycle

import pytest
from django.db.models import F

from jobs.models import Alert, Job, Upload
from repair.actions.revise import revise
from repair.actions.settle import settle
from tests.repair.test_grid import Grid
from tests.repair.test_uploads import bring_back
from tests.support.feed import as_csv, json_of
from tests.support.pages import form_data
from tests.support.web import html

WHY = {"reason": "Because."}
PIPELINE = {
    "required": ["name", "region", "price"],
    "fields": {"price": {"type": "number"}},
    "templates": {
        "title": "{{ name }}",
        "path": "/{{ name | slug }}/",
        "body": "{{ name }} costs {{ price }} in {{ region }}.",
    },
}
RENAMED, TRUNCATED, OUTAGE, SIGN_IN = 8, 15, 22, 23


class Month:
    """What the source has, what people have corrected, and so what readers must get."""

    def __init__(self, scenario, client, editor, seed):
        self.scenario, self.client, self.editor = scenario, client, editor
        self.random, self.keys = random.Random(seed), map(str, count(1))
        self.prices = map(str, count(100))  # No value comes twice.
        self.rows, self.accepted, self.away = {}, {}, {}
        self.fixes, self.disputed, self.repaired = {}, set(), set()
        self.ways = cycle([self.in_the_form, self.in_the_grid, self.in_the_sheet])
        for _ in range(14):
            self.add()

    def add(self):
        key = next(self.keys)
        fault = self.random.choice([{}, {"region": ""}, {"price": "ask us"}])
        row = {"id": key, "name": f"Item {key}", "region": "Kent", "price": next(self.prices)}
        self.rows[key] = row | fault

    def change_the_source(self):
        for key in self.random.sample(sorted(self.rows), 3):
            mended = self.fixes.get((key, "price")) if self.random.random() < 0.4 else None
            self.rows[key] = self.rows[key] | {"price": mended or next(self.prices)}
        if self.away and self.random.random() < 0.3:
            self.rows.update([self.away.popitem()])
        key = self.random.choice(sorted(self.rows))
        self.away[key] = self.rows.pop(key)
        self.add()

    def accept(self):
        for (key, field), ours in list(self.fixes.items()):
            if key in self.rows and self.rows[key][field] != self.accepted[key][field]:
                self.disputed.add((key, field))
                if self.rows[key][field] == ours:
                    self.drop(key, field)
        self.accepted |= self.rows
        self.live = set(self.rows)

    def drop(self, key, field):
        del self.fixes[key, field]
        self.disputed.discard((key, field))

    def work(self):
        for job in Job.objects.in_repair().order_by("id"):
            assert (job.page.key, job.field) not in self.repaired
            self.repaired.add((job.page.key, job.field))
            self.fix(job, job.field, next(self.ways))
        if self.random.random() < 0.5:
            job = self.scenario.job(self.random.choice(sorted(self.live)))
            self.fix(revise(self.editor, job, **WHY), "price", self.in_the_form)
        if (
            open_ones := sorted(d for d in self.disputed if d[0] in self.live)
        ) and self.random.random() < 0.5:
            (key, field), winner = open_ones[0], self.random.choice(["ours", "source"])
            settle(self.editor, self.scenario.job(key), winner=winner, field=field, **WHY)
            self.drop(key, field) if winner == "source" else self.disputed.remove((key, field))
        self.scenario.run()

    def fix(self, job, field, way):
        value = self.fixes[job.page.key, field] = next(self.prices)
        self.disputed.discard((job.page.key, field))
        way(job, field, value)
        self.scenario.run()

    def in_the_form(self, job, field, value):
        sent = form_data(self.client.get(job.get_absolute_url())) | {f"f-{field}": value} | WHY
        assert self.client.post(job.get_absolute_url(), sent).status_code == 302

    def in_the_grid(self, job, field, value):
        assert "next" in Grid(self.client).post("save", {job.page.key: {field: value}}, **WHY)

    def in_the_sheet(self, job, field, value):
        sheet = self.client.get("/failing-rows/").getvalue()
        bring_back(self.scenario, self.client, sheet, {(job.page.key, field): value})

    def check(self):
        assert self.scenario.sitemap() == sorted(f"/item-{key}/" for key in self.live)
        for key in self.live:
            price, region = (
                self.fixes.get((key, n), self.accepted[key][n]) for n in ("price", "region")
            )
            assert f"costs {price} in {region}." in self.scenario.html(f"/item-{key}/")
        listed = {(d["key"], d["field"], d["ours"], d["source"]) for d in json_of("disagreements")}
        assert listed == {(k, f, self.fixes[k, f], self.accepted[k][f]) for k, f in self.disputed}


@pytest.mark.slow
def test_no_repair_is_lost_or_needed_twice_and_no_bad_day_takes_a_page_down(
    scenario, watching, feed, web, as_, editor, request
):
    month = Month(scenario, as_(editor), editor, request.config.getoption("--soak-seed"))
    feed.apply({"every_hours": 24, "gone": "withdraw"}, **PIPELINE)
    for day in range(1, 31):
        whole = as_csv(list(month.rows.values()))
        bad = {
            RENAMED: (200, whole.replace(b"price", b"cost", 1)),
            TRUNCATED: (200, whole[: len(whole) // 3]),
            OUTAGE: (503,),
            SIGN_IN: html("Sign in"),
        }
        feed.serve(whole)
        web.pages["/feed"] = bad.get(day, web.pages["/feed"])
        Upload.objects.update(created_at=F("created_at") - timedelta(days=1))
        scenario.run()

        pulled = Upload.objects.filter(is_pull=True).latest("id")
        assert (len(web.requests), pulled.state == "done") == (day, day not in bad)
        if day in bad:
            assert Alert.objects.filter(kind="source", link=pulled.get_absolute_url()).exists()
        else:
            month.accept()
        month.work()
        month.check()
        if day + 1 not in (OUTAGE, SIGN_IN):
            month.change_the_source()

    assert (len(month.repaired) > 12, scenario.breaches()) == (True, [])
