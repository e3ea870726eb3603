"""One page over time: what is live, what was, and taking it down or back."""

from django.core.files import File
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.content.diffs import Piece, difference
from jobs.content.fields import VISIBILITY
from jobs.engine.opening import tasks_of
from jobs.errors import Conflict, Refusal
from jobs.intake.images import MOST_BYTES
from jobs.models import Asset, Job, Page, Revision
from jobs.models.event import changes_between
from jobs.monitoring import rechecks
from jobs.pipelines.bound import current
from jobs.publishing import reservations, revisions
from repair.actions.add_image import add_image
from repair.actions.declaration import offered_on
from repair.actions.hide import waiting_restore
from repair.actions.open_work import may_set_aside, whose_work
from repair.actions.roll_back import once_live
from repair.presenters.work import set_aside_on
from repair.views.common import press, status_after
from repair.views.guards import requires

MOST_REVISIONS = 20
LEAD_TO_A_JOB = ("restore", "roll_back")


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.VIEW)
def show(request: HttpRequest, actor: Actor, page_id: int) -> HttpResponse:
    page, refusal = get_object_or_404(Page.objects.select_related("intent"), pk=page_id), None
    if request.method == "POST":
        actor.require(Ability.REPAIR)
        try:
            button, reason = request.POST.get("do", ""), request.POST.get("reason", "")
            if request.POST.get("shown_live") not in (None, str(page.live_revision)):
                raise Conflict(
                    "Another version went live while you had this open. Look at it first."
                )
            job = press(
                button,
                actor,
                page.jobs.newest(),
                reason=reason,
                set_aside="set_aside" in request.POST,
            )
        except Refusal as refused:
            refusal = refused
        else:
            return redirect(job if button.startswith(LEAD_TO_A_JOB) else page)
    jobs = list(page.jobs.order_by("-id")[:MOST_REVISIONS])
    label_of = current(page.pipeline).definition.label_of
    former = reservations.old_addresses(reservations.held_by(page.pk), page.path)
    rechecking = Page.objects.filter(rechecks.under_way(), pk=page.pk)
    context = {
        "page": page,
        "job": jobs[0],
        "disputed": [label_of(each.field) for each in page.overrides.filter(is_disputed=True)],
        "jobs": jobs,
        "hidden_by": page.overrides.filter(field=VISIBILITY).first(),
        "restore": waiting_restore(jobs[0]),
        "buttons": offered_on("page", actor, jobs[0]),
        "set_aside": set_aside_on(page),
        **_open_work(actor, jobs[0]),
        "former": [url or path for path, url in sorted(former.items())][:MOST_REVISIONS],
        "revisions": _history(page),
        "findings": page.findings.order_by("id"),
        "measurements": page.measurements.order_by("-until", "-id")[:MOST_REVISIONS],
        "tasks": tasks_of(page.site_id) if page.is_live else [],
        "being_rechecked": page.is_live and rechecking.exists(),
        "refusal": refusal,
    }
    return render(request, "console/pages/page.html", context, status=status_after(refusal))


@require_safe
@requires(Ability.VIEW)
def image(request: HttpRequest, actor: Actor, digest: str) -> HttpResponse:
    asset = get_object_or_404(Asset, pk=digest)
    return HttpResponse(bytes(asset.data), asset.media_type)


@require_POST
@requires(Ability.REPAIR)
def upload_image(request: HttpRequest, actor: Actor, job_id: int) -> JsonResponse:
    file = request.FILES.get("file")
    name, data = (
        (file.name or "", file.read(MOST_BYTES + 1)) if isinstance(file, File) else ("", b"")
    )
    try:
        reference = add_image(actor, get_object_or_404(Job, pk=job_id), name=name, data=data)
    except Refusal as refusal:
        return JsonResponse({"error": str(refusal)}, status=refusal.status)
    return JsonResponse({"reference": reference})


def _open_work(actor: Actor, job: Job) -> dict[str, str]:
    """Name whose work stands in the way of a restore or a rollback, and offer to set it aside."""
    if not (job.page.live_revision and (whose := whose_work(job))):
        return {}
    offer = f"Abandon job {job.pk}, and set the work by {whose} aside"
    return {"open_work": whose, "set_aside_label": offer if may_set_aside(actor, job) else ""}


def _history(page: Page) -> list[tuple[Revision, list[tuple[str, list[Piece]]]]]:
    """Return each revision that was live, with what rolling back to it would change."""
    live, label_of = revisions.live_revision(page), current(page.pipeline).definition.label_of
    now = revisions.fields_of(live) if live else {}
    return [
        (
            each,
            [
                (label_of(change["field"]), difference(change["old"], change["new"], longest=300))
                for change in changes_between(now, revisions.fields_of(each))
            ],
        )
        for each in once_live(page)[:MOST_REVISIONS]
    ]
