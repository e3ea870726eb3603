"""Eight empty steps in other tools. Run as a Celery app, or as a script for DBOS."""

import os
import sys
import time

import django
import environ
import redis
from celery import Celery, chain
from django.conf import settings
from django.core.management import call_command

DATABASE, BROKER = os.environ["MENDERY_DATABASE_URL"], os.environ["MENDERY_BROKER_URL"]
STEPS = 8
stores = bool(os.environ.get("STORE_RESULTS"))
broker = redis.Redis.from_url(BROKER)

app = Celery(broker=BROKER, backend="django-db" if stores else None, fixups=[])
app.conf.update(task_ignore_result=not stores, task_default_queue="baseline")
if stores:
    database = environ.Env.db_url_config(DATABASE) | {"CONN_MAX_AGE": None}
    settings.configure(INSTALLED_APPS=["django_celery_results"], DATABASES={"default": database})
    django.setup()


def note_the_time():
    """As each job starts and as it ends."""
    broker.rpush("moments", time.time())


@app.task(name="empty")
def empty(number):
    if number in (0, STEPS - 1):
        note_the_time()


def send_chains(count):
    if stores:
        call_command("migrate", verbosity=0)
    for _ in range(count):
        chain(empty.si(number) for number in range(STEPS)).apply_async()


def run_workflows(count):
    from dbos import DBOS

    DBOS(config={"name": "baseline", "system_database_url": DATABASE, "log_level": "ERROR"})

    @DBOS.step()
    def nothing():
        pass

    @DBOS.workflow()
    def job():
        for _ in range(STEPS):
            nothing()

    DBOS.launch()
    for _ in range(count):
        note_the_time()
        job()
        note_the_time()
    DBOS.destroy()


if __name__ == "__main__":
    {"chains": send_chains, "workflows": run_workflows}[sys.argv[1]](int(sys.argv[2]))
