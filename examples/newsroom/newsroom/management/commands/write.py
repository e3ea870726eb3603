from argparse import ArgumentParser
from typing import Any

from celery import chain
from django.core.management import BaseCommand

from newsroom.models import Article
from newsroom.tasks import draft, enrich, publish


class Command(BaseCommand):
    help = "Adds an article for each title, and sends it through the chain."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("titles", nargs="+")
        parser.add_argument("--section", default="travel")
        parser.add_argument("--notes", default="Go in spring.\nTake the train.")
        parser.add_argument("--byline", default="the travel desk")

    def handle(self, titles: list[str], section: str, notes: str, byline: str, **_: Any) -> None:
        for title in titles:
            article = Article.objects.create(title=title, section=section, notes=notes)
            chain(draft.s(article.pk), enrich.s(), publish.s(byline=byline)).delay()
