"""Unlists and withdraws pages, in a pass that goes ahead of any open job."""

from dataclasses import replace

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from jobs.accounts.actors import SYSTEM
from jobs.content.rendering import hidden
from jobs.engine import holds, records
from jobs.engine.locks import lock_page
from jobs.engine.periodic import ROWS_PER_PASS, postpone
from jobs.models import Action, Event, Page
from jobs.pipelines.bound import current
from jobs.publishing.amending import NEXT_TRY, SOON, Amendment, for_a_while
from jobs.publishing.reconcile import Superseded
from jobs.publishing.writes import asked_visibility
from jobs.sdk import Content, StepError

SECONDS_PER_PASS = 2


def _hidden(page: Page, content: Content) -> Content:
    pipeline = current(page.pipeline)
    if pipeline.site.has_seo_fields and pipeline.definition.seo and not content.seo_fields:
        content = replace(content, seo_fields=["robots"])  # It was published before they were on.
    return hidden(content, asked_visibility(page))


HIDING = Amendment(_hidden, wanted=Q(hide_at__isnull=False))


def hide_pages() -> int:
    due = Page.objects.filter(hide_at__lte=timezone.now(), lease=None)
    due = due.exclude(site__name__in=holds.closed()).select_related("pipeline")
    return for_a_while(list(due.order_by("hide_at")[:ROWS_PER_PASS]), _hide, SECONDS_PER_PASS)


def try_cut_off_at_once() -> None:
    """Make due each hiding that was begun and has not failed, as when its process was killed."""
    now = timezone.now()
    Page.objects.filter(hide_at__gt=now, hide_error="").update(hide_at=now)


def _hide(page: Page) -> bool:
    if postpone(page, "hide_at", NEXT_TRY) is None:
        return False
    try:
        HIDING.send(page)
    except Superseded:
        Page.objects.filter(HIDING.wanted, pk=page.pk).update(hide_at=timezone.now() + SOON)
        return False
    except StepError as error:
        _note_failure(page, records.safe(error))
    return True


@transaction.atomic
def _note_failure(seen: Page, message: str) -> None:
    page = lock_page(seen.pk)
    if page.hide_at and page.hide_error != message:
        page.hide_error = message
        page.save(update_fields=["hide_error"])
        Event.log(Action.HIDING_FAILED, SYSTEM, job=page.jobs.newest(), reason=message)
