"""The screen on which a lead sets a pipeline's source, and pulls it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.models import Credential, Pipeline
from jobs.values import Fields
from repair.actions.save_source import save_source, source_of
from repair.forms.source import SourceForm
from repair.imports import pulls
from repair.queries.pulls import pulls_of
from repair.views.guards import requires
from repair.views.stored import done, edit_stored

MOST_PULLS = 15


@sensitive_post_parameters("credential")
@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.MANAGE)
def edit(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    pipeline = get_object_or_404(Pipeline, name=name)

    def stored() -> Fields:
        return source_of(Pipeline.objects.get(pk=pipeline.pk))

    def submit(form: SourceForm) -> HttpResponse:
        typed = Credential.objects.filter(owner=form.subject)
        had_one = typed.exists()
        changed = save_source(
            actor, pipeline, form.table, reason=form.reason, seen=form.seen, **form.credential
        )
        said = "The source is saved." if changed else "Nothing was changed."
        said += " It no longer has a typed credential." if had_one and not typed.exists() else ""
        return done(request, said, request.path)

    context = {"pipeline": pipeline, "next_pull": pulls.next_pull(pipeline)}
    recent = pulls_of(pipeline).select_related("same_as")[:MOST_PULLS]
    form, template = (
        SourceForm(actor, name, stored(), request.POST or None),
        "console/source/edit.html",
    )
    return edit_stored(request, form, submit, template, stored, pulls=recent, **context)


@require_POST
@requires(Ability.MANAGE)
def pull_now(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    try:
        return redirect(pulls.pull(actor, get_object_or_404(Pipeline, name=name)))
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("pipeline_source", name)
