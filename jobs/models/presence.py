from django.db import models


class Presence(models.Model):
    """When a worker last took a message, or a scheduler last made its passes."""

    class Kind(models.TextChoices):
        WORKER = "worker"
        SCHEDULER = "scheduler"

    kind = models.CharField(max_length=10, choices=Kind)
    name = models.CharField(max_length=200)
    slots = models.PositiveIntegerField(default=0)
    since = models.DateTimeField(help_text="By the database's clock.")
    seen_at = models.DateTimeField(help_text="By the database's clock.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "name"], name="one_row_per_process")]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"
