"""A Celery app without Django. Each task writes down how it was called."""

import json
import os
import signal
import time
from pathlib import Path

from celery import Celery, group
from celery.exceptions import Ignore

from mendery_client import Mendery, NeedsRepair

app = Celery("shop", broker=os.environ["BROKER_URL"], backend=os.environ["BACKEND_URL"])
app.conf.update(task_default_queue="shop", worker_lost_wait=1)
mendery = Mendery(os.environ["MENDERY_URL"], "shop", os.environ["MENDERY_TOKEN"], every=0.1)
mendery.watch(app, ignore=["shop.unwatched"])
mendery.describe("shop.price", read_only=["item.sku"], hidden=["item.cost"])
mendery.describe("shop.check", key="Item {sku}")
mendery.describe("shop.fetch", safe_to_repeat=True)


def note(task, *given):
    with Path("calls").open("a") as file:
        file.write(json.dumps([task, *given], default=repr) + "\n")


def broken(name):
    return Path(f"broken-{name}").exists()


@app.task
def load(sku, price=5):
    note("load", sku, price)
    if not sku:
        raise NeedsRepair("It needs a SKU.", "sku")
    return {"sku": sku, "offer": {"price": price, "tags": ["new"]}, "cost": "cost-of-it"}


@app.task(bind=True)
def price(self, item, api_key=""):
    note("price", item, api_key, self.request.get("tenant"))
    if (amount := item["offer"].pop("price")) <= 0:
        raise NeedsRepair(f"A price must be above zero. Asked with {api_key}.", "offer.price")
    return amount


@app.task
def show(amount, where="web"):
    note("show", amount, where)
    if broken(where):
        return {}["choices"]
    return where


@app.task
def check(sku, price):
    note("check", sku, price)
    if price <= 0:
        raise NeedsRepair("A price must be above zero.", "price")


@app.task
def total(results):
    note("total", results)


@app.task
def errback(request, error, traceback):
    note("errback", type(error).__name__)


@app.task
def fetch(url):
    note("fetch", url)
    if broken("fetch"):
        Path("broken-fetch").unlink()
        raise ConnectionError("reset")


@app.task(bind=True, max_retries=1, default_retry_delay=0)
def stubborn(self, amount):
    note("stubborn", amount)
    if broken("stubborn") or not self.request.retries:
        raise self.retry(exc=TimeoutError("slow"))
    return amount


@app.task(bind=True)
def moody(self, amount):
    note("moody", amount)
    if broken("moody"):
        raise RuntimeError("no")
    if broken("ignore"):
        raise Ignore
    if broken("die"):
        os.kill(os.getpid(), signal.SIGKILL)
    while broken("hang"):
        time.sleep(0.05)
    if broken("replace"):
        raise self.replace(show.s(amount, "one") | show.s("two"))
    if broken("spread"):
        raise self.replace(group(show.s(amount, "one"), show.s(amount, "two")))
    if broken("delegate"):
        show.apply_async((amount, "aside"), headers=self.request.headers)
    return amount


@app.task(acks_late=True)
def late(amount):
    os.kill(os.getpid(), signal.SIGKILL)


@app.task
def unwatched(amount):
    note("unwatched", amount)
    return 1 / amount


class Unpicklable(Exception):
    def __init__(self, *, status_code):
        super().__init__("busy")
        self.status_code, self.hook = status_code, lambda: None


@app.task
def busy():
    raise Unpicklable(status_code=429)
