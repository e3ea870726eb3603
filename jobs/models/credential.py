from django.db import models
from django.utils import timezone


class Credential(models.Model):
    """A credential that a person has typed, encrypted. It has no history, and is never shown."""

    owner = models.CharField(max_length=80, unique=True, help_text="Such as “site magazine”.")
    address = models.TextField(blank=True, help_text="The only one that it may be sent to.")
    sealed = models.TextField()
    typed_by = models.CharField(max_length=150)
    typed_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"credential of {self.owner}"
