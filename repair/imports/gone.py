"""Does what a pipeline has decided for the rows that leave its source, and that come back."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime

from django.db import transaction

from jobs.accounts.actors import PULL
from jobs.content.encoded import is_spreadsheet_error
from jobs.content.fields import VISIBILITY
from jobs.engine.locks import lock_newest_job
from jobs.errors import Refusal
from jobs.intake.importer import Importer
from jobs.models import Absence, Action, Job, State
from jobs.models.absence import AbsenceQuerySet
from jobs.planning import unsent
from jobs.publishing.writes import asked_visibility
from repair.actions.hide import unhide
from repair.actions.pause import pause
from repair.actions.resume import resume
from repair.actions.revise import revise
from repair.actions.settle import is_in_hand
from repair.actions.settle_gone import Fate, settle_gone

BACK = "Its row is back in the source."
IN_DOUBT = (
    "No page is withdrawn for having gone: some rows are unreadable or lack their key, "
    "and may be theirs."
)


def decide(importer: Importer, began: datetime) -> Iterator[None]:
    """Act on what has changed since a pull began, and add that to its report."""
    rule, notes = importer.definition.source.gone, importer.report.notes
    own = Absence.objects.filter(page__pipeline=importer.pipeline)
    left = own.undecided().filter(since__gte=began, page__is_pulled=True)
    if rule == "withdraw" and importer.has_nameless_rows and left.filter(mark="").exists():
        notes.append(IN_DOUBT)
        left = left.exclude(mark="")
    back = own.returned().filter(
        page__overrides__field=VISIBILITY, page__overrides__author=PULL.name
    )
    ways: list[tuple[AbsenceQuerySet, Callable[[Job, Absence], bool], str]] = [
        (back, _restore, "Restored, since their rows are back"),
        (
            left if rule == "withdraw" else own.none(),
            _withdraw,
            "Withdrawn or paused, as the pipeline says",
        ),
        (
            left.filter(mark="") if rule == "keep" else own.none(),
            _keep,
            "Kept, as the pipeline says",
        ),
    ]
    for absences, act, words in ways:
        done = 0
        for absence in list(absences.order_by("page")):
            done += _unless_refused(act, absence)
            yield
        notes += [f"{words}: {done:,}."] if done else []
    paused = importer.pipeline.jobs.filter(state=State.PAUSED, page__absence=None)
    for job in paused.filter(events__action=Action.PAUSED, events__actor=PULL.name).distinct():
        _resume(job)


def _unless_refused(act: Callable[[Job, Absence], bool], absence: Absence) -> bool:
    """Act on a page. One that refuses stays on the list, for a person."""
    try:
        with transaction.atomic():
            return act(lock_newest_job(absence.page_id), absence)
    except Refusal:
        return False


def _withdraw(job: Job, absence: Absence) -> bool:
    """Withdraw a page, unless its mark is a faulty cell, or that would replace an unlisting."""
    is_a_slip = any(map(is_spreadsheet_error, re.findall("“(.*?)”", absence.mark)))
    if is_a_slip or asked_visibility(job.page):
        return False
    if job.page.is_live:
        settle_gone(PULL, job, fate=Fate.WITHDRAW, reason=str(absence))
    else:  # Abandoning it would set its repairs aside, and the row may come back.
        pause(PULL, job, reason=str(absence))
    return True


def _keep(job: Job, absence: Absence) -> bool:
    settle_gone(PULL, job, fate=Fate.KEEP, reason=f"{absence} The pipeline keeps such pages.")
    return True


def _restore(job: Job, absence: Absence) -> bool:
    if is_in_hand(job):
        return False
    unhide(PULL, job if job.is_open else revise(PULL, job, reason=BACK), BACK)
    return True


@transaction.atomic
def _resume(seen: Job) -> None:
    """Resume a job that a pull paused, unless a person has had it in hand since."""
    job = lock_newest_job(seen.page_id)
    last = job.events.filter(action__in=[Action.PAUSED, Action.EDITED]).order_by("id").last()
    if last and last.actor == PULL.name and job.claimed_by is None and not unsent.authors(job):
        with suppress(Refusal):
            resume(PULL, job, reason=BACK)
