"""Each task hands the article's id to the next. Nothing here has to know of Mendery."""

from pathlib import Path

from celery import shared_task
from django.core.exceptions import ValidationError
from django.utils.html import format_html, linebreaks
from django.utils.safestring import mark_safe

from newsroom.models import Article

HOME = Path(__file__).parents[1]
PAGE = "<!doctype html><title>{0}</title><h1>{0}</h1><p>By {1}</p>{2}<footer>{3}</footer>"


@shared_task
def draft(article_id: int) -> int:
    article = Article.objects.get(pk=article_id)
    if not article.notes.strip():
        raise ValidationError({"notes": "There are no notes to write from."})
    article.body = linebreaks("\n\n".join(article.notes.splitlines()), autoescape=True)
    article.save(update_fields=["body"])
    return article_id


@shared_task
def enrich(article_id: int) -> int:
    article = Article.objects.get(pk=article_id)
    section = HOME / "sections" / f"{article.section}.txt"
    if not section.exists():
        raise ValidationError({"section": f"There is no section called “{article.section}”."})
    article.footer = section.read_text(encoding="utf-8")
    article.save(update_fields=["footer"])
    return article_id


@shared_task
def publish(article_id: int, byline: str) -> None:
    article = Article.objects.get(pk=article_id)
    if not byline.strip():
        raise ValidationError({"byline": "An article needs a byline."})
    page = format_html(PAGE, article.title, byline, mark_safe(article.body), article.footer)
    (HOME / "site").mkdir(exist_ok=True)
    (HOME / "site" / f"{article.pk}.html").write_text(page, encoding="utf-8")
