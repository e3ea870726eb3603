"""Going from job to job, within the list that the editor came from."""

from contextlib import suppress

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Job
from repair.actions.claim_next import claim_first, claim_next
from repair.actions.release import release
from repair.batches.selection import Selection
from repair.forms.batch import numbers_in
from repair.presenters.loop import SENT, Origin, sent_context
from repair.queries.paging import following
from repair.queries.queue import LISTS
from repair.views.guards import requires


@require_POST
@requires(Ability.REPAIR)
def next_job(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Go to a list's first job or, with `skip`, let go of one and go to the one after it."""
    skipped = Job.objects.filter(pk__in=numbers_in(request.POST, "skip")).first()
    # A job that was handed over stays theirs until they give it up in so many words.
    if skipped and skipped.claimed_by == actor.user and not skipped.is_handed_over:
        with suppress(Refusal):
            release(actor, skipped)
    return redirect(address_after(request, actor, skipped))


def address_after(request: HttpRequest, actor: Actor, job: Job | None) -> str:
    """Claim the job that follows this one, as it stood in its list, and return its address."""
    origin = Origin.of(request)
    try:
        chosen = Selection.of(origin.selection)
        jobs = chosen.matching(actor).exclude(pk=job.pk if job else 0)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return Origin().url
    if job and job.in_repair:
        found = claim_first(actor, following(jobs, LISTS[chosen.list](actor).order, job))
        said = "That was the last job of this list that you can take."
    else:
        found, said = claim_next(actor, jobs), "There is no job left for you to take."
    if found:
        return found.get_absolute_url() + origin.suffix
    messages.info(request, said)
    return origin.url


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def sent_on(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Tell of the jobs that were saved and have stopped again. A POST dismisses those."""
    if request.method == "POST":
        told = numbers_in(request.POST, "job")
        request.session[SENT] = [pk for pk in request.session.get(SENT, []) if pk not in told]
    return render(request, "console/parts/sent_on.html", sent_context(request))
