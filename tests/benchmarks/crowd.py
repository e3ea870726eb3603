"""Fifty people edit the same few jobs, and those of a running batch, under `mendery start`."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from config.drain import drain
from jobs.models import Action, Batch, Event, Job, Override
from repair.batches.preview import preview_batch
from repair.batches.report import Tally
from repair.batches.steer import cancel_batch, start_batch
from tests.benchmarks.measuring import percentile_ms, sign_in
from tests.benchmarks.seeding import actor
from tests.support.pages import form_data, text_of
from tests.support.scenario import Scenario, town

JOBS = 5000
PEOPLE = 50
PAUSE_SECONDS = 20


def outcome_of(response):
    """With the reason for a 422, which a double click or a stale form does not get."""
    why = (
        text_of(response, "main .banner.bad, main .problems") if response.status_code == 422 else ""
    )
    return f"{response.status_code} {why[:60]}".strip()


def work(client, name, addresses, until):
    """Each edit has a value of its own, and is sent twice now and then, as by a double click."""
    chance, saved, statuses, waits = random.Random(name), [], Counter(), []
    time.sleep(chance.uniform(0, PAUSE_SECONDS))
    while time.monotonic() < until:
        address, value, began = chance.choice(addresses), f"{name} {len(waits)}", time.monotonic()
        shown = [client.get("/"), client.get(address)]
        form = form_data(shown[1]) | {"f-description": value, "reason": value, "do": "save"}
        sent = [client.post(address, data=form) for _ in range(chance.choice([1, 1, 2]))]
        waits += [response.elapsed.total_seconds() for response in shown + sent]
        statuses.update(map(outcome_of, shown + sent))
        saved += [value] * (sent[0].status_code == 302)
        time.sleep(max(began + PAUSE_SECONDS - time.monotonic(), 0))
    return saved, statuses, waits


def measure(mendery, options):
    scenario = Scenario(mendery.home)
    scenario.add(*(town(key, region="") for key in range(int(JOBS * options.scale))))
    drain()
    address = mendery.spawn("start", "--port=0").says(r"running at (http://\S+)/")[1]
    clients = {f"editor-{n}": sign_in(address, f"editor-{n}", "editor") for n in range(PEOPLE)}
    jobs = list(Job.objects.order_by("id"))
    lead, edit = actor("lead", "lead"), {"field": "region", "value": "Kent"}
    batch = start_batch(
        lead, preview_batch(lead, "edit", arguments=edit, selection={}, reason="All.")
    )
    addresses = [job.get_absolute_url() for job in jobs[-20:] * 10 + jobs[-200:] + jobs[::100]]
    until = time.monotonic() + 60 * options.scale
    with ThreadPoolExecutor(PEOPLE) as pool:
        results = list(pool.map(lambda name: work(clients[name], name, addresses, until), clients))
    if ran_throughout := Batch.objects.get().state == "running":
        cancel_batch(lead, batch, reason="It has been measured.")
    mendery.settle()

    told = Counter(value for saved, _, _ in results for value in saved)
    edits = list(Event.objects.filter(action=Action.EDITED, batch=None).order_by("id"))
    logged, last, overwritten_unseen = Counter(edit.reason for edit in edits), {}, 0
    for edit in edits:
        [change] = edit.changes
        overwritten_unseen += last.get(edit.job_id, change["old"]) != change["old"]
        last[edit.job_id] = change["new"]
    in_force = dict(Override.objects.filter(field="description").values_list("page__jobs", "value"))
    all_waits = [wait for _, _, waits in results for wait in waits]
    return {
        "replies": dict(sum((statuses for _, statuses, _ in results), Counter())),
        "median_and_p95_ms": [percentile_ms(all_waits, share) for share in (0.5, 0.95)],
        "edits": told.total(),
        "lost": (told - logged).total() + overwritten_unseen + len(last.items() - in_force.items()),
        "doubled": (logged - told).total(),
        "batch_ran_throughout": ran_throughout,
        "batch": Tally.of(batch).summary,
        "breaches": scenario.breaches(),
    }
