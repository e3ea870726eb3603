from importlib import import_module

from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models.signals import post_migrate


class JobsConfig(AppConfig):
    name = "jobs"

    def ready(self) -> None:
        from jobs import catalogue  # noqa: F401  (registers the codes)
        from jobs.models import evidence

        post_migrate.connect(evidence.protect, sender=self)
        for module in settings.MENDERY_PLUGINS:
            try:
                import_module(module)
            except ImportError as error:
                raise ImproperlyConfigured(
                    f"MENDERY_PLUGINS names {module}, which cannot be imported: {error}."
                ) from error
