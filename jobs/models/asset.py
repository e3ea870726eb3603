from django.db import models


class Asset(models.Model):
    """An imported image, stored once."""

    digest = models.CharField(primary_key=True, max_length=64)
    media_type = models.CharField(max_length=40)
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.digest
