from django.db import transaction
from django.http import QueryDict

from jobs.accounts.actors import Actor
from jobs.accounts.roles import Ability
from jobs.errors import NotAllowed, NotFound, Refusal
from jobs.models import Action, Event, SavedView
from jobs.values import clean_text
from repair.queries.filters import JobFilter

LISTS = ("/", "/causes/", "/reviews/", "/jobs/", "/pages/", "/board/")
LONGEST_NAME, LONGEST_ADDRESS, MOST_EACH = 80, 3000, 50


@transaction.atomic
def save_view(actor: Actor, *, name: str, address: str, shared: bool = False) -> SavedView:
    """Keep a list's address under a name. A view of one's own that has the name is replaced."""
    actor.require(Ability.CONTRIBUTE if shared else Ability.VIEW)
    name = " ".join(clean_text(name).split())
    if actor.user is None:
        raise Refusal("A view is saved in a person's name.")
    if not 0 < len(name) <= LONGEST_NAME:
        raise Refusal(f"Give the view a name of up to {LONGEST_NAME} characters.", field="name")
    if SavedView.objects.filter(owner=actor.user).exclude(name=name).count() >= MOST_EACH:
        raise Refusal(f"You have {MOST_EACH} views already. Delete one first.")
    view = SavedView(owner=actor.user, name=name, address=_of_a_list(address), shared=shared)
    SavedView.objects.bulk_create(
        [view],
        update_conflicts=True,
        unique_fields=["owner", "name"],
        update_fields=["address", "shared"],
    )
    if shared:
        Event.log(Action.VIEW_SHARED, actor, subject=f"view {name}")
    return view


@transaction.atomic
def delete_view(actor: Actor, number: int) -> SavedView:
    """Delete a view of one's own or, as a lead, a shared one."""
    if (view := SavedView.objects.shown_to(actor.user).filter(pk=number).first()) is None:
        raise NotFound("There is no such view.")
    if view.owner != actor.user and not actor.can(Ability.MANAGE):
        raise NotAllowed(f"Only {view.owner}, or a lead, may delete this view.")
    if view.shared:
        Event.log(Action.VIEW_DELETED, actor, subject=f"view {view}")
    view.delete()
    return view


def _of_a_list(address: str) -> str:
    """Keep only what chooses the list's rows, so that a view can lead nowhere else."""
    path, _, query = clean_text(address).partition("?")
    given, kept = QueryDict(query[:LONGEST_ADDRESS]), QueryDict(mutable=True)
    kept.update({n: given[n] for n in ("tab", *JobFilter.base_fields) if given.get(n)})
    whole = f"{path}?{kept.urlencode()}".removesuffix("?")
    if path not in LISTS or max(len(whole), len(query)) > LONGEST_ADDRESS:
        raise Refusal("Only the address of a list of jobs or pages can be saved.", field="address")
    return whole
