"""The comments beside a page. They refresh by themselves, and leave the screen's forms alone."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from jobs.accounts.actors import Actor
from jobs.accounts.mentions import unknown_names_in
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from jobs.planning.plan import Plan
from repair.actions.declaration import JobAction
from repair.actions.reply import reply
from repair.actions.resolve_thread import reopen_thread, resolve_thread
from repair.actions.start_thread import start_thread
from repair.presenters.job_page import ownership_context
from repair.presenters.threads import threads_context
from repair.views.common import number_in, plan_of, status_after
from repair.views.guards import requires

IN_A_THREAD: dict[str, JobAction[...]] = {
    "reply": reply,
    "resolve": resolve_thread,
    "reopen": reopen_thread,
}


@require_POST
@requires(Ability.CONTRIBUTE)
def change(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    sent, refusal, reviewing = request.POST, None, "reviewing" in request.GET
    try:
        _submit(actor, plan_of(job_id), sent)
    except Refusal as refused:
        refusal = refused
    untold = "" if refusal else unknown_names_in(sent.get("text", ""))
    if "HX-Request" not in request.headers:
        if said := f"{refusal} You wrote: {sent.get('text', '')}" if refusal else untold:
            messages.error(request, said)
        return redirect("job_review" if reviewing else "job", job_id)
    plan = plan_of(job_id)
    may_accept = not reviewing and ownership_context(plan, actor)["may_edit"]
    theirs = plan.job.threads.filter(author=actor.user).order_by("id")
    context = threads_context(plan, actor, may_accept=may_accept) | {
        "reviewing": reviewing,
        "acted_on": number_in(sent.get("thread", "")),
        "begun": None if refusal else theirs.values_list("id", flat=True).last(),
        "not_posted": refusal,
        "posted": sent if refusal else None,
        "untold": untold,
    }
    return render(request, "console/threads/update.html", context, status=status_after(refusal))


def _submit(actor: Actor, plan: Plan, sent: QueryDict) -> None:
    text, quote = sent.get("text", ""), sent.get("quote", "")
    if action := IN_A_THREAD.get(sent.get("do", "")):
        action(actor, plan.job, thread=number_in(sent.get("thread", "")), text=text)
        return
    # The box begins with the quote in it, so leaving that alone suggests nothing.
    wording = sent.get("replacement", "")
    suggests = wording.split() not in ([], quote.split())
    # Which occurrence was picked holds only for the text that it was picked in.
    is_current = sent.get("content") == plan.content_stamp()
    start_thread(
        actor,
        plan.job,
        text=text,
        field=sent.get("field", ""),
        quote=quote,
        replacement="" if "delete" in sent else wording if suggests else None,
        occurrence=(number_in(sent.get("occurrence", "")) or None) if is_current else None,
    )
