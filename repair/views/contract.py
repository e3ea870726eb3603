"""A job's contract, and the evidence that goes with it."""

from io import BytesIO

from django.contrib import messages
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import reselect, reswap, retarget

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Attachment, Job
from repair.actions.attach import LARGEST_FILE
from repair.actions.attach import attach as attach_evidence
from repair.actions.set_contract import set_contract
from repair.forms.contract import ContractForm
from repair.views.common import status_after
from repair.views.guards import requires


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.REPAIR)
def edit(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=job_id)
    form, refusal = ContractForm(job, request.POST or None), None
    if form.is_valid():
        data = form.cleaned_data
        try:
            set_contract(actor, job, form.terms, reason=data["reason"], version=data["version"])
            return redirect(job)
        except Refusal as refused:
            # Their changes, on top of the contract as it now stands.
            refusal, typed = refused, {**form.terms, "reason": data["reason"]}
            form = ContractForm(job, typed=typed)
    elif form.is_bound:
        refusal = Refusal("Correct the fields that are marked.")
    context = {"job": job, "form": form, "refusal": refusal}
    return render(request, "console/contract.html", context, status=status_after(refusal))


@require_POST
@requires(Ability.CONTRIBUTE)
def attach(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    job, upload = get_object_or_404(Job, pk=job_id), request.FILES.get("file")
    try:
        attachment = attach_evidence(
            actor,
            job,
            title=request.POST.get("title", ""),
            url=request.POST.get("url", ""),
            file_name=(upload.name or "") if upload else "",
            file=upload.read(LARGEST_FILE + 1) if upload else None,
        )
        messages.success(request, f"“{attachment}” was added to the evidence.")
    except Refusal as refusal:
        if "HX-Request" in request.headers:
            return _beside_the_form(request, refusal)
        messages.error(request, str(refusal))
    return redirect("job_review", job.pk) if "from_review" in request.POST else redirect(job)


def _beside_the_form(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """Show a refusal without replacing the evidence form, which could not get its file back."""
    template, place = "console/parts/evidence_refusal.html", "#evidence-refusal"
    response = render(request, template, {"evidence_refusal": refusal}, status=Refusal.status)
    return reswap(reselect(retarget(response, place), place), "outerHTML")


@require_safe
@requires(Ability.VIEW)
def download(request: HttpRequest, actor: Actor, attachment_id: int) -> FileResponse:
    """Send an attachment as a download.

    It is never rendered, whatever it is: it comes from the console's own origin.
    """
    attachment = get_object_or_404(Attachment, pk=attachment_id, file__isnull=False)
    return FileResponse(
        BytesIO(attachment.file or b""),
        as_attachment=True,
        filename=attachment.file_name,
        content_type="application/octet-stream",
    )
