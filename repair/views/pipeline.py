from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Conflict, Refusal
from jobs.models import Job, Pipeline
from repair.actions.edit_pipeline import edit_pipeline, effect_of
from repair.forms.pipeline import PipelineForm
from repair.views.common import status_after
from repair.views.guards import requires

SAVED = (
    "The new version is saved. Jobs use it when they next run. "
    "To bring live pages up to date, roll it out under Batches."
)


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.MANAGE)
def edit(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    """Fix the cause instead of the job: try a change on the failed jobs, then save it."""
    pipeline, effect, refusal = get_object_or_404(Pipeline, name=name), None, None
    came_from = request.GET.get("job", "")
    job = Job.objects.filter(pk=int(came_from[:18])).first() if came_from.isdecimal() else None
    number = request.POST.get("version", "")
    loaded = (
        pipeline.versions.filter(number=int(number[:9])).first() if number.isdecimal() else None
    )
    form = PipelineForm(loaded or pipeline.versions.latest("number"), request.POST or None)
    form.suggest(*(request.GET.get(key, "") for key in ("template", "wrong", "meant")))
    try:
        if form.is_bound and not form.is_valid():
            raise Refusal("Correct the fields that are marked.")
        sent = request.POST.get("do")
        # Enter saves only what has just been tried, and tries anything else.
        if sent == "save" or (sent == "main" and request.POST.get("tried") == form.stamp):
            reason, version = form.cleaned_data["reason"], form.cleaned_data["version"] or 0
            edit_pipeline(actor, pipeline, form.edit, reason=reason, version=version)
            messages.success(request, SAVED)
            return redirect(job or "queue")
        if form.is_bound:
            effect = effect_of(actor, pipeline, form.edit)
    except Refusal as refused:
        refusal = refused
        if isinstance(refused, Conflict):  # Their changes, on top of the latest version.
            typed, form = form.typed, PipelineForm(pipeline.versions.latest("number"))
            form.initial.update(typed)
    context = {"pipeline": pipeline, "form": form, "effect": effect, "refusal": refusal}
    context["tried"] = form.stamp if effect else ""
    return render(request, "console/pipeline.html", context, status=status_after(refusal))
