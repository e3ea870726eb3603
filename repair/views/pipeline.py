"""The list of pipelines, and the screen on which a lead edits one."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Conflict, Refusal
from jobs.models import Job, Pipeline
from jobs.pipelines.bound import current
from repair.actions.edit_pipeline import edit_pipeline
from repair.actions.try_pipeline import edited, effect_of
from repair.forms.pipeline import PipelineForm
from repair.presenters.pipeline_page import batches_for, rows_of, sample_context
from repair.queries.counting import JobSet
from repair.views.common import number_in, status_after
from repair.views.guards import requires
from repair.views.stored import history_of

SAVED = (
    "The new version is saved. Jobs use it when they next run. "
    "Live pages stay as they are, and where they are, until a batch changes them."
)


@require_safe
@requires(Ability.MANAGE)
def index(request: HttpRequest, actor: Actor) -> HttpResponse:
    pipelines = Pipeline.objects.filter(removed=False).select_related("site", "current")
    stuck = JobSet.in_repair().count_by("pipeline")
    rows = [
        (each, current(each).definition, stuck.get(each.pk, 0))
        for each in pipelines.order_by("is_task", "label")
    ]
    return render(request, "console/pipelines/index.html", {"pipelines": rows})


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.MANAGE)
def edit(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    """Fix the cause instead of the job: try a change on the pipeline's pages, then save it."""
    pipeline, effect, refusal = get_object_or_404(Pipeline, name=name), None, None
    job = Job.objects.filter(pk=number_in(request.GET.get("job", ""))).first()
    form, proposed = _form(request, pipeline), pipeline
    if not form.is_bound:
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
            return redirect(job or request.path)
        if form.is_bound:
            proposed = edited(actor, pipeline, form.edit)
            effect = effect_of(actor, pipeline, form.edit)
    except Refusal as refused:
        refusal = refused
        if isinstance(refused, Conflict):  # Their changes, on top of the latest version.
            typed, form = form.typed, PipelineForm(pipeline.versions.latest("number"))
            form.initial.update(typed)
    rows = rows_of(pipeline, job)
    context = {"pipeline": pipeline, "form": form, "effect": effect, "refusal": refusal}
    context["tried"] = form.stamp if effect else ""
    context["history"] = history_of(f"pipeline {name}", f"site {pipeline.site}")
    context |= {"rows": rows, "batches": batches_for(pipeline)}
    context["takes_rows"] = not (pipeline.is_task or current(pipeline).site.runs_elsewhere)
    context |= sample_context(proposed, next(iter(rows), None))
    return render(request, "console/pipelines/page.html", context, status=status_after(refusal))


@require_POST
@requires(Ability.MANAGE)
def sample(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    """Render one of the pipeline's pages under the form as it stands."""
    pipeline = get_object_or_404(Pipeline, name=name)
    form, job = (
        _form(request, pipeline),
        pipeline.jobs.filter(pk=number_in(request.POST.get("row", ""))),
    )
    try:
        if not form.is_valid():
            raise Refusal("A field of the form has a value that cannot be used.")
        context = sample_context(edited(actor, pipeline, form.edit), job.first())
    except Refusal as refusal:
        context = {"fault": refusal}
    return render(request, "console/pipelines/sample.html", context)


def _form(request: HttpRequest, pipeline: Pipeline) -> PipelineForm:
    loaded = pipeline.versions.filter(number=number_in(request.POST.get("version", ""))).first()
    return PipelineForm(loaded or pipeline.versions.latest("number"), request.POST or None)
