"""The screens on which a lead invites people, and manages their accounts."""

from functools import partial

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from jobs.accounts.actors import Actor
from jobs.accounts.models import User
from jobs.accounts.roles import Ability
from jobs.models import Pipeline
from jobs.pipelines.bound import current
from jobs.policy.reviewers import understaffed
from jobs.values import Fields
from repair.actions.passwords import can_be_invited, invite
from repair.actions.save_user import audited, check_may_manage, may_manage, save_user
from repair.actions.second_factor import remove_second_factor
from repair.forms.people import AccountForm
from repair.views.guards import requires
from repair.views.sign_in import ways_in
from repair.views.stored import done, edit_stored

NO_LINK = "It takes an engineer to give them a link for choosing a new password."


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.MANAGE)
def index(request: HttpRequest, actor: Actor) -> HttpResponse:
    users = User.objects.prefetch_related("groups", "teams").order_by("-is_active", "username")
    form = AccountForm(actor, "", {}, request.POST or None)
    people = [(user, may_manage(actor, user)) for user in users]
    submit = partial(_submit, request, actor, User())
    return edit_stored(
        request, form, submit, "console/set_up/people.html", dict, people=people, **ways_in()
    )


@require_http_methods(["GET", "HEAD", "POST"])
@requires(Ability.MANAGE)
def edit(request: HttpRequest, actor: Actor, user_id: int) -> HttpResponse:
    def stored() -> Fields:
        now = User.objects.get(pk=user_id)
        return audited(now, now.roles)

    check_may_manage(actor, user := get_object_or_404(User, pk=user_id))
    form = AccountForm(actor, user.username, stored(), request.POST or None)
    submit = partial(_submit, request, actor, user)
    link = ways_in()["passwords"] and can_be_invited(actor, user)
    factor = _may_remove_factor(actor, user)
    return edit_stored(
        request, form, submit, "console/set_up/person.html", stored, link=link, factor=factor
    )


@transaction.atomic
def _submit(request: HttpRequest, actor: Actor, user: User, form: AccountForm) -> HttpResponse:
    data, was_active = form.cleaned_data, user.pk and user.is_active
    if user.pk:  # Again, since they may have chosen a password while this request ran.
        user = User.objects.select_for_update(no_key=True).get(pk=user.pk)
    user.username, user.email, user.is_active = form.name, data["email"], data.get("active", True)
    known = _gates_short_of_people()
    save_user(actor, user, roles=data["roles"], reason=form.reason, seen=form.seen)
    for warning in sorted(_gates_short_of_people() - known):
        messages.error(request, warning)
    user, said = User.objects.get(pk=user.pk), f"The account {user} is saved."
    if request.POST.get("do") == "remove_factor" and _may_remove_factor(actor, user):
        remove_second_factor(actor, user, reason=form.reason)
        said += " Its second factor is removed."
    if user.is_active and (request.POST.get("do") == "link" or not was_active):
        may = can_be_invited(actor, user)
        said += f" {invite(actor, user, reason=form.reason) if may else NO_LINK}"
    return done(request, said, reverse("people"))


def _may_remove_factor(actor: Actor, user: User) -> bool:
    """Say whether to offer that. Removing one's own takes a code."""
    return bool(user.second_factor_since) and actor.can(Ability.OPERATE) and user != actor.user


def _gates_short_of_people() -> set[str]:
    return {
        f"{pipeline.label}: {warning}"
        for pipeline in Pipeline.objects.filter(removed=False)
        for warning in understaffed(current(pipeline).definition)
    }
