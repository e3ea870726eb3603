from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import Refusal
from repair.actions.saved_views import LISTS, delete_view, save_view
from repair.forms.batch import numbers_in
from repair.views.guards import requires


@require_POST
@requires(Ability.VIEW)
def change(request: HttpRequest, actor: Actor) -> HttpResponse:
    sent, address = request.POST, request.POST.get("address", "")
    try:
        if numbers := numbers_in(sent, "delete"):
            messages.success(request, f"The view “{delete_view(actor, numbers[0])}” is deleted.")
        else:
            view = save_view(
                actor, name=sent.get("name", ""), address=address, shared="shared" in sent
            )
            messages.success(request, f"The view “{view}” is saved.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect(
        address if address.partition("?")[0] in LISTS and address.isprintable() else "/"
    )
