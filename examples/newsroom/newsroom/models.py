from typing import ClassVar

from django.db import models


class Article(models.Model):
    title = models.CharField(max_length=70)
    section = models.SlugField(help_text="The name of a file in sections/, such as travel.")
    notes = models.TextField(blank=True, help_text="A line for each paragraph.")
    body = models.TextField(blank=True)
    footer = models.TextField(blank=True)

    objects: ClassVar[models.Manager["Article"]] = models.Manager()

    def __str__(self) -> str:
        return self.title
