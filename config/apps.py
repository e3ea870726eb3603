from django.apps import AppConfig
from django.db.backends.signals import connection_created

from config.backends import set_up_session


class ProjectConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        from config import celery  # noqa: F401  (becomes the app that `dispatch` sends through)

        connection_created.connect(set_up_session)
