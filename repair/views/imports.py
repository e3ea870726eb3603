from tempfile import TemporaryFile
from urllib.parse import urlencode

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.intake import limits
from jobs.intake.corrections import write_sheet
from jobs.intake.readers import READERS
from jobs.intake.rows import PAGE_COLUMN
from jobs.models import Pipeline, Site, Upload
from repair.batches.selection import Selection
from repair.exports.spreadsheets import failing_rows
from repair.forms.batch import selection_in
from repair.forms.upload import DraftForm, ReadingForm
from repair.imports.actions import (
    check_may_see,
    drop_upload,
    preview_again,
    start_import,
    upload_file,
)
from repair.presenters.first_steps import first_steps
from repair.presenters.forecast import forecast_context
from repair.queries.lookups import pipeline_named
from repair.queries.paging import slice_of
from repair.views.common import lead_to, status_after
from repair.views.guards import requires

OUTDATED = "The pipeline or its pages have changed, so here is the file's new preview."


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.REPAIR)
def index(request: HttpRequest, actor: Actor) -> HttpResponse:
    refusal = None
    if request.method == "POST":
        try:
            return redirect(_upload(request, actor))
        except Refusal as refused:
            refusal = refused
    uploads = Upload.objects.select_related("author", "pipeline")
    uploads = uploads.exclude(state=Upload.State.UNCHANGED)
    if not actor.can(Ability.MANAGE):
        uploads = uploads.filter(author=actor.user)
    pipelines = Pipeline.objects.filter(removed=False, site__in=Site.objects.taking_pages())
    context = {
        "slice": slice_of(uploads, ["-id"], request.GET.get("after", "")),
        "pipelines": pipelines.order_by("label"),
        "chosen": request.POST.get("pipeline", request.GET.get("pipeline")),
        "suffixes": ",".join(filter(None, READERS)),
        "megabytes": limits.FILE_BYTES // 1_000_000,
        "refusal": refusal,
    }
    return render(request, "console/imports/index.html", context, status=status_after(refusal))


def _upload(request: HttpRequest, actor: Actor) -> Upload:
    file, name = request.FILES.get("file"), request.POST.get("pipeline", "")
    if file is None or isinstance(file, list) or file.file is None:
        raise Refusal("Choose a file.")
    pipeline = pipeline_named(name) if name else None
    return upload_file(actor, pipeline, name=file.name or "", size=file.size or 0, file=file.file)


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.REPAIR)
def show(request: HttpRequest, actor: Actor, upload_id: int) -> HttpResponse:
    upload, refusal = get_object_or_404(Upload, pk=upload_id), None
    check_may_see(actor, upload)
    form = ReadingForm(upload, request.POST or None)
    draft = (
        DraftForm(upload, request.POST or None) if upload.draft and not upload.pipeline else None
    )
    is_returned = any(column["field"] == PAGE_COLUMN for column in upload.columns)
    if request.method == "POST":
        try:
            if request.POST.get("do") == "drop":
                drop_upload(actor, upload)
                ended = "rejected" if upload.is_pull else "dropped"
                messages.success(request, f"{upload.name} is {ended}. Nothing was made of it.")
                return lead_to(request, reverse("uploads"))
            if is_returned and upload.pipeline:
                return redirect(start_import(actor, upload))
            address = _submit(request, actor, upload, form, draft).get_absolute_url()
            # The ticks must outlast a new preview, or the next press would publish at once.
            ticks = urlencode(dict.fromkeys(_ticks(request), "on"))
            return redirect(f"{address}?{ticks}" if ticks else address)
        except Refusal as refused:
            refusal = refused
    context = {"upload": upload, "form": form, "draft": draft, "refusal": refusal}
    context |= {"is_returned": is_returned, **forecast_context(upload)}
    if upload.state == Upload.State.DONE and actor.can(Ability.MANAGE):
        context["is_alone"] = not first_steps()["done"][-1]
    return render(request, "console/imports/page.html", context, status=status_after(refusal))


def _ticks(request: HttpRequest) -> dict[str, bool]:
    return {name: True for name in ("hold", "partial") if name in request.POST}


def _submit(
    request: HttpRequest, actor: Actor, upload: Upload, form: ReadingForm, draft: DraftForm | None
) -> Upload:
    """Start the import only if it is what the person has seen previewed."""
    if not (form.is_valid() and (draft is None or draft.is_valid())):
        raise Refusal("Correct the fields that are marked.")
    if request.POST.get("do") == "import":
        if form.has_changed() or (draft and draft.has_changed()):
            messages.info(request, "You changed the form, so here is the file's new preview.")
        elif upload.is_outdated:
            messages.info(request, OUTDATED)
        else:
            return start_import(actor, upload, **_ticks(request))
    return preview_again(actor, upload, form.reading, draft.draft(form.renamed) if draft else None)


@require_safe
@requires(Ability.VIEW)
def download_failing(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    try:
        name, jobs = failing_rows(Selection.of(selection_in(request.GET)).matching(actor))
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("queue")
    file = TemporaryFile()  # noqa: SIM115  (the response closes it)
    write_sheet(file, jobs)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=name)
