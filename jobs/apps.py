from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models.signals import post_migrate, pre_migrate

from jobs.errors import Refusal


class JobsConfig(AppConfig):
    name = "jobs"

    def ready(self) -> None:
        from jobs import catalogue  # noqa: F401  (registers the codes)
        from jobs.db import estimates, evidence, upkeep
        from jobs.steps.command import register_commands

        post_migrate.connect(evidence.protect, sender=self)
        pre_migrate.connect(upkeep.stop_counting, sender=self)
        post_migrate.connect(upkeep.start_counting, sender=self)
        post_migrate.connect(estimates.tell_the_planner, sender=self)
        for module in settings.MENDERY_PLUGINS:
            try:
                import_module(module)
            except ImportError as error:
                raise ImproperlyConfigured(
                    f"MENDERY_PLUGINS names {module}, which cannot be imported: {error}."
                ) from error
        for point in entry_points(group="mendery.plugins"):
            try:
                point.load()
            except ImportError as error:
                raise ImproperlyConfigured(
                    f"The plugin {point.name} cannot be imported: {error}."
                ) from error
        if settings.MENDERY_COMMANDS_FILE:
            try:
                register_commands(Path(settings.MENDERY_COMMANDS_FILE))
            except Refusal as refusal:
                raise ImproperlyConfigured(f"MENDERY_COMMANDS_FILE: {refusal}") from refusal
