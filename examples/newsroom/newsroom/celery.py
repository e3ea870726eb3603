import os

from celery import Celery

from mendery_client import Mendery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "newsroom.settings")
app = Celery("newsroom")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()

mendery = Mendery(os.environ["MENDERY_URL"], "newsroom", os.environ["MENDERY_TOKEN"])
mendery.watch(app)
mendery.describe(
    "newsroom.tasks.*", record="newsroom.Article", fields=["title", "section", "notes"]
)
